"""The history of the cards and the nodes, added up from its events. Pure."""

import base64
import gzip
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from clustergen.findings import Finding, Place, counted, warning
from clustergen.host.spec.events import Event, Kind
from clustergen.host.spec.node_reports import PhysicalCard
from clustergen.host.spec.repairs import DAY, ORDERS

# After two failures in these days, half of the nodes in a year of real faults failed again as soon.
RECENT_DAYS, RECENT_FAILURES = 28, 2


class Stay(NamedTuple):
    node: str
    pci: str
    start: int
    end: float = math.inf


@dataclass
class Record:
    """Of one node or one card."""

    events: list[Event] = field(default_factory=list)
    failures: list[int] = field(default_factory=list)
    repairs: set[tuple[int, str]] = field(default_factory=set)
    seconds_out: int = 0

    def recent_failures(self, now: int) -> int:
        return sum(at > now - RECENT_DAYS * DAY for at in self.failures)

    def keeps_failing(self, now: int) -> bool:
        return self.recent_failures(now) >= RECENT_FAILURES


@dataclass
class CardRecord(Record):
    card: PhysicalCard = field(default_factory=lambda: PhysicalCard(""))
    stays: list[Stay] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.card.serial or self.card.uuid

    @property
    def place(self) -> Stay | None:
        """None for a card that has been taken out."""
        return next((stay for stay in reversed(self.stays) if stay.end == math.inf), None)


class History(NamedTuple):
    now: int
    nodes: dict[str, Record]
    cards: dict[str, CardRecord]  # by serial number, or else by UUID
    names: dict[str, str]  # from an event's card to its key in `cards`


def events_in(
    files: Mapping[str, str], host: str, damage: list[Finding], with_kernel_lines: bool = False
) -> Iterator[Event]:
    """`files` is from `history_folder.packed_files`. `damage` gains what cannot be read."""
    fix = "the other records were read; take the file from a backup, or delete what is damaged"
    for path, packed in files.items():
        damaged = []
        lines = gzip.decompress(base64.b64decode(packed)).splitlines()
        for number, line in enumerate(lines, 1):
            try:
                event = Event.from_line(line)
            except ValueError:
                damaged += [number] if line.strip() else []
                continue
            is_kept = with_kernel_lines or not event.kernel_lines
            yield event if is_kept else event._replace(kernel_lines=())
        if damaged or not packed:
            more = f", and so are {counted(len(damaged) - 1, 'later line')}" if damaged[1:] else ""
            message = f"this record is damaged{more}" if packed else "this file cannot be read"
            place = Place(f"{host}:{path}", damaged[0] if damaged else None)
            damage.append(warning("history-damaged", message, fix, place))


def _move(record: CardRecord, event: Event, card: PhysicalCard) -> None:
    """The node that a card has left need not have reported before the one that it went to."""
    here = (event.node, card.pci)
    for index, stay in enumerate(record.stays):
        is_here = (stay.node, stay.pci) == here
        has_ended = is_here if event.kind is Kind.CARD_LEFT else stay.node != event.node
        if stay.end == math.inf and has_ended:
            record.stays[index] = stay._replace(end=event.at)
    if event.kind is Kind.CARD:
        record.card = PhysicalCard(
            *(new or old for new, old in zip(card, record.card, strict=True))
        )
        if not any((s.node, s.pci, s.end) == (*here, math.inf) for s in record.stays):
            record.stays.append(Stay(*here, event.at))


def _count(record: Record, event: Event, is_failure: bool) -> None:
    record.events.append(event)
    if is_failure:
        record.failures.append(event.at)
    if event.kind is Kind.REPAIR and event.code in ORDERS:  # each faulty card has an event of it
        record.repairs.add((event.at, event.code))


def _add_time_out(record: Record, now: int, starts: Kind, ends: Iterable[Kind]) -> None:
    """From the first event that starts something until all that were started have ended."""
    since, ongoing, endings = 0, set[str](), set(ends)
    for event in record.events:
        if event.kind is starts:
            since = since if ongoing else event.at
            ongoing.add(event.code)
        elif event.kind in endings and ongoing:
            ongoing = ongoing - {event.code} if event.code else set()
            record.seconds_out += 0 if ongoing else max(event.at - since, 0)
    record.seconds_out += max(now - since, 0) if ongoing else 0


def added_up(events: Iterable[Event], now: int) -> History:
    in_order = sorted(events, key=lambda event: event.at)
    names = {e.card: e.details.serial for e in in_order if e.details and e.details.serial}
    nodes: dict[str, Record] = {}
    cards: dict[str, CardRecord] = {}
    for event in in_order:
        _count(
            nodes.get(event.node) or nodes.setdefault(event.node, Record()), event, event.fails_node
        )
        if event.card:
            name = names.setdefault(event.card, event.card)
            if name not in cards:
                cards[name] = CardRecord(card=PhysicalCard("", event.card))
            _count(cards[name], event, event.fails_card)
            if event.details:
                _move(cards[name], event, event.details)
    for node in nodes.values():
        _add_time_out(node, now, Kind.OUT, [Kind.BACK])
    for card in cards.values():
        _add_time_out(card, now, Kind.FAULT, [Kind.FAULT_GONE, Kind.CARD_LEFT])
    return History(now, nodes, cards, names)


class Selection(NamedTuple):
    nodes: list[str]
    cards: list[str]
    events: list[Event]  # none for the whole cluster


def of_the_cluster(history: History) -> Selection:
    return Selection(list(history.nodes), list(history.cards), [])


def of_nodes(history: History, nodes: Iterable[str]) -> Selection:
    """With every card that has ever been in them."""
    known = [node for node in nodes if node in history.nodes]
    events = sorted((e for node in known for e in history.nodes[node].events), key=lambda e: e.at)
    cards = dict.fromkeys(history.names[event.card] for event in events if event.card)
    return Selection(known, list(cards), events)


def of_card(history: History, text: str) -> Selection | None:
    """`text` is its serial number or its UUID."""
    names = {one.lower(): name for key, name in history.names.items() for one in (key, name)}
    name = names.get(text.strip().lower())
    return Selection([], [name], history.cards[name].events) if name else None
