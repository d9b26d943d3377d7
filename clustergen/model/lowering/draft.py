"""Settings under construction: our defaults, the admin's fields, and `conf:` laid over both."""

import contextlib
import re
from collections.abc import Iterable
from functools import cached_property

from clustergen import hostlist
from clustergen.findings import Finding, error
from clustergen.model.cluster import Cluster, paired
from clustergen.model.source import PathPart
from clustergen.model.values import Conf, Duration, Hostlist, Mebibytes, Mistake, flag
from clustergen.slurm import keys
from clustergen.slurm.config import NodeLine, Record, Setting, Settings, SlurmConfig
from clustergen.slurm.times import format_time, parse_time

# Setting one of a pair in `conf:` withdraws our default for the other.
_EXCLUDES = {
    "DefMemPerNode": "DefMemPerCPU",
    "PropagateResourceLimits": "PropagateResourceLimitsExcept",
}
_HAS_FIELD = {
    "NodeName": "nodes",
    "PartitionName": "partitions",
    "DownNodes": "exceptions",
    "NodeSet": "node_sets",
    "PowerAction": "power_saving.actions",
}


class Lowering:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.config = SlurmConfig(cluster.slurm.version, cluster.source.root)
        self.findings: list[Finding] = []
        self.addresses = paired(cluster.addresses)
        self.hostnames = paired(cluster.hostnames)
        self.production = cluster.is_production
        # Each group as it is declared. Prices and defaults come from these, whatever is broken.
        self.sound_lines: dict[str, NodeLine] = {}
        self.dynamic_gres: list[Record] = []
        # Each product's lowest default price, by the prices that a partition states.
        self.price_floors: dict[tuple[tuple[str, float], ...], dict[str | None, float]] = {}

    def passes(self, *names: str) -> bool:
        """Whether the cluster's `conf:` has any of these keys."""
        return any(key.lower() == name.lower() for key in self.cluster.slurm.conf for name in names)

    @cached_property
    def lines_of(self) -> dict[str, list[NodeLine]]:
        groups: dict[str, list[NodeLine]] = {}
        for line in self.config.nodes:
            groups.setdefault(line.group, []).append(line)
        return groups

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {name: hostlist.fold(self.cluster.hosts_of(name).names) for name in self.lines_of}

    def node_list(self, entries: Hostlist | None) -> str:
        """Groups and hostlists as one hostlist."""
        names = list(dict.fromkeys(entries.names if entries else []))
        if any(name.upper() == "ALL" for name in names):
            return "ALL"
        if all(name in self._folded for name in names):
            return ",".join(self._folded[name] for name in names)
        return hostlist.fold(self.cluster.hosts_among(names))


class Draft:
    """`base` is the model's path to the section whose fields and `conf:` go into `settings`."""

    def __init__(self, work: Lowering, kind: str, settings: Settings, *base: PathPart) -> None:
        self.work, self.kind, self.settings, self.base = work, kind, settings, base
        self.fields: dict[str, str] = {}
        self.lists: set[str] = set()

    def derive(self, key: str, value: object) -> None:
        """Follows from the declaration; `conf:` may still replace it."""
        if value is not None:
            self.settings.put(Setting(key, _text(value)))

    def default(self, key: str, value: object) -> None:
        """Our opinion, left out under `defaults: slurm`."""
        if self.work.production:
            self.derive(key, value)

    def field(self, key: str, value: object, *path: PathPart, repeat: bool = False) -> None:
        """What the admin set in so many words, which `conf:` may not contradict."""
        if value is not None and value != []:
            setting = Setting(key, _text(value), self.work.cluster.place(*self.base, *path))
            (self.settings.add if repeat else self.settings.put)(setting)
            self.fields[key.lower()] = ".".join(map(str, path)) or "name"

    def extend(self, key: str, items: Iterable[str], *path: PathPart) -> None:
        """Part of a list, to which `conf:` adds."""
        merged = _merge(self.settings.items(key), list(items))
        if merged:
            place = self.work.cluster.place(*self.base, *path) if path else None
            self.settings.put(Setting(key, merged, place or self.settings.place_of(key)))
            self.lists.add(key.lower())

    def overlay(self, conf: Conf, *path: PathPart) -> None:
        seen: set[str] = set()
        for name, value in conf.items():
            place = self.work.cluster.place(*self.base, *path, name)
            known = keys.find(self.kind, name)
            key = known.name if known else name
            key = keys.ALIASES.get(self.kind, {}).get(key, key)
            repeats = bool(known and known.repeats(self.work.config.release))
            texts = [value] if isinstance(value, str) else value or []
            texts = texts if repeats or value is None else [",".join(texts)]
            given = [Setting(key, self._spelled(known, text), place) for text in texts]
            if refusal := self._refusal(key, given, seen):
                self.work.findings.append(refusal._replace(place=place))
            else:
                self._lay(key, given)
            seen.add(key.lower())

    def _refusal(self, key: str, given: list[Setting], seen: set[str]) -> Finding | None:
        if key.lower() in keys.SECRET_KEYS and given:
            fix = "remove it; for slurmdbd, use accounting.database.password_file or password_env"
            return error("secret-in-model", f"{key} is a secret, and the model holds none", fix)
        if key.lower() in seen:
            return error("repeated-key", f"{key} is set twice, in two spellings", "keep one")
        if key in _HAS_FIELD:
            message = f"{key} starts a line of its own, which conf cannot add"
            return error("conf-clash", message, f"declare it under {_HAS_FIELD[key]}")
        ours = self.settings.all(key)
        # A controller's address is no field's value, so conf may add one.
        said, set_ = ([s.value.partition("(")[0] for s in side] for side in (given, ours))
        if key.lower() in self.fields and said != set_:
            message = f"{key} contradicts {self.fields[key.lower()]}, set at {ours[0].place}"
            return error("conf-clash", message, "keep one of the two")
        return None

    def _lay(self, key: str, given: list[Setting]) -> None:
        if given and given[0].value and key.lower() in self.lists:
            given = [given[0]._replace(value=_merge(self.settings.items(key), given[0].items))]
        if _EXCLUDES.get(key, key).lower() not in self.fields and key in _EXCLUDES:
            excluded = self.settings.get(_EXCLUDES[key])
            if excluded and not excluded.place:
                self.settings.remove(excluded.key)
        if not given:
            self.settings.remove(key)
        for index, setting in enumerate(given):
            (self.settings.add if index else self.settings.put)(setting)

    def _spelled(self, key: keys.Key | None, text: str) -> str:
        """The value as Slurm must see it to read what was meant. The checks judge the rest."""
        if key is None or not text.isprintable():
            return text
        text = text.replace("crypto", "cred") if key.name == "CryptoType" else text
        with contextlib.suppress(Mistake):
            if key.type.startswith("uint") and re.fullmatch(r"[0-9]{1,30}", text):
                return str(int(text))  # Slurm would read 010 as eight
            if key.name in keys.MEMORY_KEYS:
                return str(int(Mebibytes.parse(text)))
            if key.name in keys.TIME_KEYS and parse_time(text) is None:
                return format_time(Duration.parse(text))
            if key.type == "boolean":
                return "yes" if flag(text) else "no"
        if keys.words(self.kind, key.name):
            items = Setting(key.name, text).items
            return ",".join(_spelled_word(self.kind, key.name, item) for item in items)
        return text


def _spelled_word(kind: str, key: str, item: str) -> str:
    word = keys.find_word(kind, key, item)
    name, equals, rest = item.partition("=")
    if word and name.lower() == word.name.lower():
        return word.name + equals + rest
    if word and "/" in word.name:  # plugins are found by file name
        return item.lower() if key in ("JobSubmitPlugins", "MpiDefault") else word.name
    return item


def _merge(ours: list[str], theirs: list[str]) -> str:
    """Both lists; where an option such as bf_window= is in both, theirs."""
    by_name = {item.partition("=")[0].lower(): item for item in (*ours, *theirs)}
    return ",".join(by_name.values())


def seconds(time: Duration | None) -> int | None:
    """For the keys that take a plain number, and none of Slurm's time syntax."""
    return None if time is None else int(time)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Duration):
        return format_time(value)
    if isinstance(value, list):
        return ",".join(dict.fromkeys(map(str, value)))
    return str(value)
