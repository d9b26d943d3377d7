"""Turns what has changed on a node into events for the history. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.host.repair.machine import SLURMS_REASONS
from clustergen.host.spec.events import Event, Kind
from clustergen.host.spec.node_reports import Fault, PhysicalCard, Report
from clustergen.host.spec.node_spec import DEEP_REASON
from clustergen.host.spec.repairs import Repair, Stage


class Known(NamedTuple):
    """Its report also has the cards that no longer answer, and the faults that may be hidden."""

    report: Report = Report()
    is_out: bool = False


def _with_the_known(card: PhysicalCard, known: Mapping[str, PhysicalCard]) -> PhysicalCard:
    """A card that has failed gives less of itself than it did while it was well."""
    same = (one for one in known.values() if card.key and card.key in (one.uuid, one.serial))
    before = next(same, None) or (None if card.key else known.get(card.pci))
    return PhysicalCard(*(new or old for new, old in zip(card, before))) if before else card


def _located(faults: Sequence[Fault], absent: Sequence[str]) -> Iterator[Fault]:
    """A card that has left no trace on the node is one that the node used to report."""
    for fault in faults:
        if fault.code == "gpu-missing" and not fault.pci and absent:
            yield from (fault._replace(pci=pci) for pci in absent)
        else:
            yield fault


def after_report(name: str, known: Known, report: Report, now: int) -> tuple[Known, list[Event]]:
    before = {card.pci: card for card in known.report.cards}
    present = {card.pci: _with_the_known(card, before) for card in report.cards}
    keys = {card.key for card in present.values()}
    absent = {pci: card for pci, card in before.items() if pci not in present}
    cards = {**{pci: card for pci, card in absent.items() if card.key not in keys}, **present}
    keys_before = {pci: card.key for pci, card in before.items()}
    keys_now = {pci: card.key for pci, card in cards.items()}
    old = {(f.code, f.pci, keys_before.get(f.pci, "")): f for f in known.report.faults}
    faults = _located(report.faults, [pci for pci in cards if pci not in present])
    new = {(f.code, f.pci, keys_now.get(f.pci, "")): f for f in faults}
    if report.doubt:
        hidden = {key: f for key, f in old.items() if key[2] == keys_now.get(f.pci, "")}
        new = {**hidden, **new}

    events = [
        Event(now, name, Kind.FAULT_GONE, code, card=card)
        for code, pci, card in old
        if (code, pci, card) not in new and card in ("", *keys_now.values())
    ]
    events += [
        Event(now, name, Kind.CARD_LEFT, card=card.key, details=card)
        for pci, card in before.items()
        if card.key and keys_now.get(pci) != card.key
    ]
    events += [
        Event(now, name, Kind.CARD, card=card.key, details=card)
        for pci, card in cards.items()
        if card.key and before.get(pci) != card
    ]
    failing, lines, is_first = {card for _, _, card in old}, report.kernel_lines, not old
    for (code, _, card), fault in ((key, f) for key, f in new.items() if key not in old):
        fails_card = bool(card) and card not in failing
        event = Event(now, name, Kind.FAULT, code, fault.message, card, is_first, fails_card)
        events.append(event._replace(kernel_lines=lines if is_first or fails_card else ()))
        failing, is_first = failing | {card}, False
    kept = report._replace(cards=list(cards.values()), faults=list(new.values()), kernel_lines=())
    return known._replace(report=kept), events


def after_look(name: str, known: Known, reason: str, now: int) -> tuple[Known, list[Event]]:
    """`reason` is Slurm's, and is empty for a node in service."""
    if known.is_out == bool(reason):
        return known, []
    if not reason:
        return known._replace(is_out=False), [Event(now, name, Kind.BACK)]
    # No report tells of these failures.
    fails = reason.startswith((DEEP_REASON, *SLURMS_REASONS)) and not known.report.faults
    return known._replace(is_out=True), [Event(now, name, Kind.OUT, text=reason, fails_node=fails)]


def of_repair(
    name: str, known: Known, before: Repair | None, after: Repair | None, now: int
) -> list[Event]:
    """An event for each card that has a fault in `known`, or else one for the node."""
    if not after or (before and (before.stage, before.order) == (after.stage, after.order)):
        return []
    if after.stage in (Stage.WAITING, Stage.REPAIRED):  # the events around it say the same
        return []
    keys = {card.pci: card.key for card in known.report.cards}
    cards = dict.fromkeys(filter(None, (keys.get(fault.pci) for fault in known.report.faults)))
    return [Event(now, name, Kind.REPAIR, after.stage, after.note, card) for card in cards or [""]]
