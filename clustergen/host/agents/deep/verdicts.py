"""Compares each node's results with its group's, and chooses whom to pair again. Pure."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding
from clustergen.host.agents.deep.results import Evidence, Figure, Result
from clustergen.host.spec.deep_plan import NCCL_PAIRS
from clustergen.host.spec.finding_codes import found

Pair = tuple[str, str]


class Bar(NamedTuple):
    """What a figure must reach."""

    medians: Mapping[str, float]
    tolerance: int
    floor: float | None

    @classmethod
    def of(cls, results: Iterable[Result], tolerance: int, floor: float | None) -> Bar:
        """Of an even number, the higher middle one: of two nodes, the slower is then found."""
        values: dict[str, list[float]] = {}
        for figure in (f for result in results if not result.faults for f in result.figures):
            values.setdefault(figure.name, []).append(figure.value)
        medians = {name: statistics.median_high(v) for name, v in values.items() if len(v) > 1}
        return cls(medians, tolerance, floor)

    def shortfall(self, figure: Figure) -> str | None:
        median = self.medians.get(figure.name, 0)
        words = f"{figure.name} is {figure.value:g} {figure.unit}"
        words += f" on {figure.part}" if figure.part else ""
        if figure.value < median * (1 - self.tolerance / 100):
            return (
                f"{words}, {1 - figure.value / median:.0%} below its group's median of {median:g}"
            )
        if self.floor and figure.value < self.floor:
            return f"{words}, below the floor of {self.floor:g}"
        return None

    def complaint(self, result: Result) -> str | None:
        return next(filter(None, (*result.faults, *map(self.shortfall, result.figures))), None)


def _on(nodes: Iterable[str], code: str, test: str, words: str, fix: str | None = None) -> Finding:
    return found(code, f"{test}: {words}", fix=fix)._replace(nodes=tuple(nodes))


def _uncompared(
    test: str, results: Mapping[tuple[str, ...], Result], bar: Bar
) -> Iterator[Finding]:
    for nodes, result in results.items():
        if result.figures and not (bar.medians or bar.floor or result.faults):
            fix = "give the group a floor for this test under floors, or test more nodes at once"
            yield _on(nodes, "not-judged", test, "there is nothing to compare its speed with", fix)


def _without_doubtful_faults(results: Mapping[str, Result]) -> dict[str, Result]:
    """A wrong build fails on every node, and must not drain them all."""
    has_passed = any(result.has_passed for result in results.values())
    needed = (
        Evidence.WEAK if has_passed else Evidence.STRONG if len(results) == 1 else Evidence.PROOF
    )
    doubt = "no node has passed, so the program may be at fault"
    return {
        node: Result(not_run=f"{result.faults[0]}; {doubt}")
        if result.faults and result.evidence < needed
        else result
        for node, result in results.items()
    }


def of_nodes(test: str, results: Mapping[str, Result], bar: Bar) -> Iterator[Finding]:
    for node, result in _without_doubtful_faults(results).items():
        if result.not_run:
            yield _on([node], "deep-not-run", test, f"not run: {result.not_run}")
        yield from (_on([node], "deep-failed", test, fault) for fault in result.faults)
        yield from (_on([node], "deep-warning", test, words) for words in result.warnings)
        shortfalls = () if result.faults else filter(None, map(bar.shortfall, result.figures))
        yield from (_on([node], "deep-slow", test, words) for words in (*result.slow, *shortfalls))
    yield from _uncompared(test, {(node,): result for node, result in results.items()}, bar)


class Pairing:
    """A node is blamed only if it does badly with two partners, of which one did well elsewhere."""

    def __init__(self, run: Callable[[Sequence[Pair]], Mapping[Pair, Result]]) -> None:
        self.run = run
        self.results: dict[Pair, Result] = {}

    def _with_sound(self, nodes: Sequence[str], sound: Sequence[str]) -> dict[str, Pair]:
        """Runs each with a sound partner, as many at once as there are such partners."""
        pairs: dict[str, Pair] = {}
        for start in range(0, len(nodes) if sound else 0, len(sound) or 1):
            batch = list(zip(nodes[start:], sound))
            self.results.update(self.run(batch))
            pairs.update((pair[0], pair) for pair in batch)
        return pairs

    def findings(
        self, nodes: Sequence[str], tolerance: int, floor: float | None
    ) -> Iterator[Finding]:
        self.results.update(self.run(list(zip(nodes[::2], nodes[1::2]))))
        bar = Bar.of(self.results.values(), tolerance, floor)
        good = [p for p, r in self.results.items() if r.figures and not bar.complaint(r)]
        sound = [node for pair in good for node in pair]
        if len(nodes) % 2 and not self._with_sound(nodes[-1:], sound):
            yield _on(
                nodes[-1:], "deep-skipped", NCCL_PAIRS, "there was no sound node to pair it with"
            )
        bar = Bar.of(self.results.values(), tolerance, floor)
        bad = {pair: words for pair, r in self.results.items() if (words := bar.complaint(r))}
        suspects = list(dict.fromkeys(node for pair in bad for node in pair))
        others = [node for node in sound if node not in suspects]
        again = self._with_sound(suspects, others)
        for pair, words in bad.items():
            yield from self._blame(pair, words, again, bar)
        for pair, result in self.results.items():
            if result.not_run:
                yield _on(pair, "deep-not-run", NCCL_PAIRS, f"not run: {result.not_run}")
        last = Bar.of(self.results.values(), tolerance, floor)
        yield from _uncompared(NCCL_PAIRS, dict(self.results.items()), last)

    def _blame(
        self, pair: Pair, words: str, again: Mapping[str, Pair], bar: Bar
    ) -> Iterator[Finding]:
        second = {node: self.results[again[node]] for node in pair if node in again}
        blamed = {node: said for node, result in second.items() if (said := bar.complaint(result))}
        for node, said in blamed.items():
            partners = f"with {pair[pair[0] == node]} and again with {again[node][1]}"
            code = "deep-failed" if second[node].faults else "deep-slow"
            yield _on([node], code, NCCL_PAIRS, f"{partners}: {said}")
        if not blamed:
            why = "each does well with another" if second else "no sound pair is there to tell why"
            yield _on(pair, "deep-pair-slow", NCCL_PAIRS, f"together, {words}; {why}")
