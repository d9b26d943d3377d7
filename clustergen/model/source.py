"""Data as it was read, remembering where each key and item stood."""

from collections.abc import Sequence
from typing import TypeAlias

from clustergen.findings import Place

PathPart: TypeAlias = str | int
Value: TypeAlias = "Map | Seq | str | None"


class Map(dict[str, Value]):
    def __init__(self) -> None:
        self.places: dict[str, Place] = {}

    def put(self, key: str, value: Value, place: Place) -> None:
        self[key] = value
        self.places[key] = place


class Seq(list[Value]):
    def __init__(self) -> None:
        self.places: list[Place] = []

    def put(self, value: Value, place: Place) -> None:
        self.append(value)
        self.places.append(place)


def copy(value: Value) -> Value:
    if isinstance(value, Map):
        mapping = Map()
        for key, item in value.items():
            mapping.put(key, copy(item), value.places[key])
        return mapping
    if isinstance(value, Seq):
        sequence = Seq()
        for item, place in zip(value, value.places, strict=True):
            sequence.put(copy(item), place)
        return sequence
    return value


def _key(value: Value, step: PathPart) -> PathPart | None:
    """Where a step of the model's path leads in the data, which may use a short form."""
    if isinstance(value, Map):
        if isinstance(step, str):
            return step if step in value else None
        by_type = step < len(value) and "type" not in value and "count" not in value
        return list(value)[step] if by_type else None
    if isinstance(value, Seq):
        if isinstance(step, int):
            return step if step < len(value) else None
        return value.index(step) if step in value else None
    return None


class Source:
    """The files behind a Cluster. Empty for one that was built in Python."""

    def __init__(self, data: Map | None = None, place: Place | None = None) -> None:
        self.data = Map() if data is None else data
        self.root = place
        self.discarded: set[tuple[PathPart, ...]] = set()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source)  # where a model stood is no part of its value

    __hash__ = None  # type: ignore[assignment]

    def _trail(self, path: Sequence[PathPart]) -> list[tuple[Map | Seq, PathPart]]:
        trail: list[tuple[Map | Seq, PathPart]] = []
        value: Value = self.data
        for step in path:
            key = _key(value, step)
            if (isinstance(value, Map) and isinstance(key, str)) or (
                isinstance(value, Seq) and isinstance(key, int)
            ):
                trail.append((value, key))
                value = value[key]  # type: ignore[index]
            elif not (isinstance(value, Map) and step == 0):  # a lone GPU set stands for a list
                break
        return trail

    def place(self, *path: PathPart) -> Place | None:
        """The line of the path, or of as much of it as was written. With no file, the path."""
        if self.root is None:
            return Place(".".join(map(str, path)) or "cluster")
        trail = self._trail(path)
        if not trail:
            return self.root
        container, key = trail[-1]
        return container.places[key]  # type: ignore[index]

    def discard(self, paths: Sequence[Sequence[PathPart]]) -> bool:
        """Drop faulty values, so that the rest can still be checked. False if none could go."""
        trails = [trail for trail in map(self._trail, paths) if trail]
        self.discarded.update(tuple(key for _, key in trail) for trail in trails)
        ends = {(id(trail[-1][0]), trail[-1][1]): trail[-1] for trail in trails}
        for container, key in sorted(
            ends.values(), key=lambda e: -e[1] if isinstance(e[1], int) else 0
        ):
            del container[key], container.places[key]  # type: ignore[index]
        return bool(ends)

    def is_damaged(self, *pattern: PathPart) -> bool:
        """Whether something at, above or below the pattern was discarded. "*" is any step."""
        return any(
            all(wanted in ("*", step) for wanted, step in zip(pattern, path, strict=False))
            for path in self.discarded
        )
