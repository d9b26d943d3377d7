"""The exceptions in force, in words, so that no result hides them."""

import datetime
from collections.abc import Collection
from typing import NamedTuple

from clustergen.model.hardware import HostException
from clustergen.model.loader import Site


class InForce(NamedTuple):
    node: str
    effect: str
    reason: str
    until: str | None
    expired: bool

    def __str__(self) -> str:
        end = f"; {'ended on' if self.expired else 'until'} {self.until}" if self.until else ""
        return f"{self.node}: {self.effect} ({self.reason}{end})"


def _effect(exception: HostException) -> str:
    effects = (
        exception.down and "marked down",
        exception.dead_gpus and f"GPU {', '.join(gpu.pci for gpu in exception.dead_gpus)} left out",
        exception.real_memory and f"real_memory {exception.real_memory.text}",
        exception.waive and f"{', '.join(exception.waive)} waived",
    )
    return ", ".join(map(str, filter(None, effects))) or "only a note"


def exceptions_in_force(site: Site, nodes: Collection[str]) -> list[InForce]:
    today = datetime.date.today()
    return [
        InForce(
            node,
            _effect(one),
            one.reason,
            str(one.until) if one.until else None,
            (one.until or today) < today,
        )
        for node, one in site.cluster.exceptions.items()
        if node in nodes
    ]
