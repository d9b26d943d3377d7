"""What each account owes for its GPU-hours, by the model's rates. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, first_few, warning
from clustergen.model.accounts import ANY_GPU
from clustergen.model.loader import Site
from clustergen.model.lowering.gpus import slurm_type
from clustergen.reports.totals import Totals


class Charge(NamedTuple):
    account: str
    type: str
    partition: str
    gpu_hours: float
    rate: float | None  # None: the model has none, so the charge is unknown
    charge: float | None
    currency: str


def _prices(site: Site) -> dict[str, float | None]:
    """By Slurm's type. A MIG instance has its card's price, as it counts as a part of the card."""
    cluster, found = site.cluster, defaultdict[str, set[float | None]](set)
    stated = cluster.rates.gpu_hour
    for name in stated.keys() - {ANY_GPU}:
        found[slurm_type(cluster, name).lower()].add(stated[name])
    for card in (c for line in site.config.nodes if line.declared for c in line.declared.cards):
        for profile in card.mig:
            found[profile] |= found.get((card.type or "").lower()) or {stated.get(ANY_GPU)}
    # Accounting does not tell two cards apart that have one name and two prices.
    return {kind: next(iter(own)) if len(own) == 1 else None for kind, own in found.items()}


def charges_of(site: Site, totals: Totals) -> list[Charge]:
    rates, prices, charges = site.cluster.rates, _prices(site), []
    hours = defaultdict[tuple[str, str, str], float](float)
    for (account, partition, gpus), allocated in totals.hours.items() if rates.gpu_hour else ():
        for kind, count in gpus:
            hours[account, kind, partition] += allocated * count / sum(n for _, n in gpus)
    for (account, kind, partition), used in sorted(hours.items()):
        price = prices.get(kind.lower(), rates.gpu_hour.get(ANY_GPU))
        rate = None if price is None else price * rates.partitions.get(partition, 1)
        owed = None if rate is None else rate * used
        charges.append(Charge(account, kind, partition, used, rate, owed, rates.currency or ""))
    return charges


def unpriced(site: Site, charges: Sequence[Charge]) -> Iterator[Finding]:
    if kinds := sorted({charge.type for charge in charges if charge.rate is None}):
        message = f"no single rate fits the GPUs {first_few(kinds)}, so their charges are unknown"
        fix = "give each type one rate under rates.gpu_hour, or give `any` one"
        yield warning("no-rate", message, fix, site.cluster.place("rates"))
