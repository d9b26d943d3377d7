"""A job's use of its GPUs, as it is kept in the SystemComment of its accounting record.

Every figure is a sum or a maximum, so that each of a job's nodes can add its own part.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_MARK = "clustergen1:"  # with the format's version
_WORD = re.compile(rf"{_MARK}([0-9a-z=,._]*)")


class Summary(NamedTuple):
    """Seconds are counted for each device: a card, a MIG instance or a part of a shared card."""

    start: int = 0  # of this run of the job, which may have been requeued
    nodes: int = 0  # a bit for each node whose part is in, by its rank in the job
    sampled: float = 0  # seconds for which the utilisation is known
    busy: float = 0  # those seconds, weighted by it
    occupancy_sampled: float = 0
    occupied: float = 0
    memory: float = -1  # the most that any device used of its memory, 0 to 1; -1 if unknown
    joules: float = 0
    unseen: float = 0  # seconds that were sampled, and gave no utilisation

    def plus(self, other: Summary) -> Summary:
        sums = (ours + theirs for ours, theirs in zip(self[2:6], other[2:6]))
        most, joules = max(self.memory, other.memory), self.joules + other.joules
        nodes, unseen = self.nodes | other.nodes, self.unseen + other.unseen
        return Summary._make([self.start, nodes, *sums, most, joules, unseen])

    @property
    def utilization(self) -> float | None:
        """An A100's MIG instance can be measured only while it is idle, which would give 0%."""
        only_idle_moments = not self.busy and self.unseen > self.sampled / 10
        return self.busy / self.sampled if self.sampled and not only_idle_moments else None

    @property
    def occupancy(self) -> float | None:
        return self.occupied / self.occupancy_sampled if self.occupancy_sampled else None

    def __str__(self) -> str:
        known = self._replace(unseen=self.unseen or -1)
        figures = (f"{k}={round(v, 3)}" for k, v in zip(self._fields[2:], known[2:]) if v >= 0)
        return f"{_MARK}start={self.start},nodes={self.nodes:x},{','.join(figures)}"

    def in_words(self) -> str:
        def percent(ratio: float | None) -> str:
            return "not available" if ratio is None or ratio < 0 else f"{ratio:.0%}"

        energy = f", energy {self.joules / 3.6e6:.3f} kWh" if self.joules else ""
        return (
            f"utilisation {percent(self.utilization)}, SM occupancy {percent(self.occupancy)}, "
            f"peak memory {percent(self.memory)}{energy}"
        )


def summaries_in(comment: str) -> dict[int, Summary]:
    """By start. One that cannot be read is left out, so its job is unknown."""
    found = {}
    for text in _WORD.findall(comment):
        pairs = dict(pair.partition("=")[::2] for pair in text.split(","))
        try:
            figures = {key: float(pairs[key]) for key in Summary._fields[2:] if key in pairs}
            summary = Summary(int(pairs["start"]), int(pairs["nodes"], 16), **figures)
        except (KeyError, ValueError):
            continue
        found[summary.start] = summary
    return found


def comment_with(comment: str, summary: Summary) -> str:
    """What else the comment holds stays."""
    words = {**summaries_in(comment), summary.start: summary}.values()
    return " ".join([*_WORD.sub("", comment).split(), *map(str, words)])
