"""One line of the history of the cards and the nodes. The controller stores these as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import Word
from clustergen.host.spec.node_reports import PhysicalCard


class Kind(Word):
    CARD = "card"  # a card is seen in a slot for the first time, or has another VBIOS
    CARD_LEFT = "card left"
    FAULT = "fault"
    FAULT_GONE = "fault gone"
    OUT = "out"  # of service
    BACK = "back"
    REPAIR = "repair"


class Event(NamedTuple):
    at: int  # seconds since 1970, by the controller's clock
    node: str
    kind: Kind
    code: str = ""  # of a fault, or the step of a repair
    text: str = ""
    card: str = ""  # its key
    # Faults that overlap are one failure. These mark the first of a node's, and of a card's.
    fails_node: bool = False
    fails_card: bool = False
    details: PhysicalCard | None = None
    kernel_lines: Sequence[str] = ()

    def to_line(self) -> str:
        fields = {**self._asdict(), "details": self.details and self.details._asdict()}
        return json.dumps({name: value for name, value in fields.items() if value or name == "at"})

    @classmethod
    def from_line(cls, line: bytes) -> Event:
        """Raises ValueError for a line that is damaged."""
        try:
            event = cls(**json.loads(line))
            details = PhysicalCard(**event.details) if event.details else None  # type: ignore[arg-type]
            texts = (event.node, event.code, event.text, event.card, *event.kernel_lines)
            is_whole = all(type(text) is str for text in (*texts, *(details or ())))
        except TypeError as problem:
            raise ValueError(str(problem)) from None
        if not (is_whole and type(event.at) is int and 0 <= event.at < 2**35):
            raise ValueError("a field has a value that it cannot have")
        return event._replace(kind=Kind(event.kind), details=details)
