"""`history` as text and as JSON."""

import math
import time
from collections.abc import Iterator, Sequence

from clustergen import hostlist
from clustergen.findings import Json, counted, printable
from clustergen.host.spec.events import Event, Kind
from clustergen.reports.history import RECENT_DAYS, CardRecord, History, Record, Selection
from clustergen.reports.plain_table import table_lines

_MOST_ROWS = 20  # of each table for the whole cluster


def _moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def _length(seconds: int) -> str:
    if seconds >= 2 * 86400:
        return f"{seconds / 86400:.1f} days"
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}" if seconds else "-"


def _place(card: CardRecord) -> str:
    if card.place:
        return f"{card.place.node} {card.place.pci}"
    return f"taken out of {card.stays[-1].node}" if card.stays else "unknown"


def _figures(record: Record, now: int) -> tuple[object, ...]:
    counts = len(record.failures), record.recent_failures(now), len(record.repairs)
    return (*counts, _length(record.seconds_out))


def described(event: Event, history: History) -> str:
    card, details = history.names.get(event.card, ""), event.details
    if details and event.kind is Kind.CARD:
        return f"card {card} is at {details.pci}, with VBIOS {details.vbios or 'unknown'}"
    if details:
        return f"card {card} has left {details.pci}"
    if event.kind in (Kind.OUT, Kind.BACK):
        return f"out of service: {event.text}" if event.kind is Kind.OUT else "back in service"
    what = {
        Kind.FAULT_GONE: f"{event.code} is gone",
        Kind.REPAIR: f"repair: {event.code}: {event.text}",
    }.get(event.kind, f"{event.code}: {event.text}")
    return f"card {card}: {what}" if card else what


def event_lines(events: Sequence[Event], history: History) -> Iterator[str]:
    for event in events:
        yield printable(f"{_moment(event.at)} {event.node}: {described(event, history)}")
        yield from (f"    {printable(line)}" for line in event.kernel_lines)


def card_lines(card: CardRecord) -> Iterator[str]:
    titles = ("UUID", "Serial number", "Part number", "VBIOS", "Product")
    rows = [
        (f"{title}:", text or "unknown") for title, text in zip(titles, card.card[1:], strict=True)
    ]
    yield from table_lines([*rows, ("Place:", _place(card))])


def _keep_failing(history: History, chosen: Selection) -> Iterator[str]:
    nodes = [name for name in chosen.nodes if history.nodes[name].keeps_failing(history.now)]
    cards = [name for name in chosen.cards if history.cards[name].keeps_failing(history.now)]
    yield from [""] if nodes or cards else ()
    if nodes:
        yield f"Nodes that keep failing: {hostlist.fold(sorted(nodes, key=hostlist.natural))}"
    for name in cards[:_MOST_ROWS]:
        yield printable(f"Card {name} keeps failing: {_place(history.cards[name])}")
    if cards[_MOST_ROWS:]:
        yield f"So do {counted(len(cards) - _MOST_ROWS, 'more card')}, which --json lists."


def _worst(
    names: Sequence[str], records: dict[str, Record] | dict[str, CardRecord], now: int
) -> list[str]:
    failed = [name for name in names if records[name].failures]
    failed.sort(key=lambda n: (-records[n].recent_failures(now), -len(records[n].failures)))
    return failed[:_MOST_ROWS]


def as_text(history: History, chosen: Selection) -> Iterator[str]:
    now, nodes, cards = history.now, chosen.nodes, chosen.cards
    if not (nodes or cards):
        yield "Nothing has been recorded yet. A node reports its cards with its next health check."
        return
    failed = sum(bool(history.cards[name].failures) for name in cards)
    of_nodes = f"{counted(len(nodes), 'node')} and " if nodes else ""
    yield f"{of_nodes}{counted(len(cards), 'card')}, of which {failed:,} had a fault."
    if not chosen.events:
        nodes, cards = _worst(nodes, history.nodes, now), _worst(cards, history.cards, now)
    titles = ("Failures", f"In {RECENT_DAYS} days", "Repairs")
    if nodes:
        rows = ((name, *_figures(history.nodes[name], now)) for name in nodes)
        yield from table_lines([("Node", *titles, "Out of service"), *rows])
    if cards:
        own = ((n, _place(history.cards[n]), *_figures(history.cards[n], now)) for n in cards)
        yield from table_lines([("Card", "Place", *titles, "Faulty"), *own])
    yield from _keep_failing(history, chosen)
    if len(chosen.cards) == 1 and not chosen.nodes:
        yield from card_lines(history.cards[chosen.cards[0]])
    yield from ("", *event_lines(chosen.events, history)) if chosen.events else ()


def _totals(record: Record, now: int) -> Json:
    return {
        "failures": len(record.failures),
        "recent_failures": record.recent_failures(now),
        "keeps_failing": record.keeps_failing(now),
        "repairs": len(record.repairs),
        "seconds_out": record.seconds_out,
    }


def _card(card: CardRecord, now: int) -> Json:
    details = {name: text or None for name, text in card.card._asdict().items()}
    place = {"node": card.place and card.place.node, "pci": card.place and card.place.pci}
    stays = [{**s._asdict(), "end": None if s.end == math.inf else s.end} for s in card.stays]
    return {**details, **place, **_totals(card, now), "stays": stays}


def as_json(history: History, chosen: Selection) -> Json:
    events = [
        {
            "at": event.at,
            "node": event.node,
            "kind": event.kind,
            "code": event.code or None,
            "card": history.names.get(event.card),
            "text": event.text or described(event, history),
        }
        for event in chosen.events
    ]
    return {
        "nodes": {name: _totals(history.nodes[name], history.now) for name in chosen.nodes},
        "cards": {name: _card(history.cards[name], history.now) for name in chosen.cards},
        "events": events,
    }
