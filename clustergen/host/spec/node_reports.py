"""What a node tells the controller about its cards and its faults."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import Json, Word


class Remedy(Word):
    """The least that may clear a fault."""

    RESET = "reset"
    REBOOT = "reboot"
    WITH_OTHERS = "with others"  # it can follow from another fault, and starts no repair itself
    PERSON = "person"


class PhysicalCard(NamedTuple):
    """A field is empty where the card does not give it."""

    pci: str
    uuid: str = ""
    serial: str = ""
    part_number: str = ""
    vbios: str = ""
    name: str = ""

    @property
    def key(self) -> str:
        """The driver still knows the UUID of a card that no longer gives its serial number."""
        return self.uuid or self.serial


class Fault(NamedTuple):
    code: str
    message: str  # without the names of users and of their programs
    pci: str = ""
    remedy: Remedy = Remedy.PERSON

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @classmethod
    def from_json(cls, fields: Sequence[str]) -> Fault:
        code, message, pci, remedy = fields
        return cls(code, message, pci, Remedy(remedy))


class Verdict(NamedTuple):
    """How a node fared in its checks after an order to reset or to reboot."""

    order: int
    fault: Fault | None = None  # None if it passed
    test: str = ""  # the deep test that it passed

    @classmethod
    def from_json(cls, fields: tuple[int, Sequence[str] | None, str]) -> Verdict:
        order, fault, test = fields
        return cls(int(order), Fault.from_json(fault) if fault else None, test)


class Report(NamedTuple):
    cards: Sequence[PhysicalCard] = ()
    faults: Sequence[Fault] = ()
    doubt: str = ""  # what could not be read, so that a fault may be hidden
    verdict: Verdict | None = None
    kernel_lines: Sequence[str] = ()  # the driver's last, while there is a fault

    @property
    def is_sound(self) -> bool:
        return not (self.faults or self.doubt)

    @classmethod
    def from_json(cls, data: Json) -> Report:
        return cls(
            [PhysicalCard(*card) for card in data["cards"]],
            [Fault.from_json(fault) for fault in data["faults"]],
            data["doubt"],
            data["verdict"] and Verdict.from_json(data["verdict"]),
            data["kernel_lines"],
        )
