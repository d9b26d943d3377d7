"""What the health check remembers of a node, as one look cannot show what is new or mended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Xid(NamedTuple):
    """The first report of one code for one device, from the kernel log."""

    kind: str  # Xid, or SXid for an NVSwitch
    code: int
    pci: str
    level: str  # see hardware/nvidia/xid_catalog.py
    detail: str = ""  # the process, or the driver's recovery action
    at: float = 0  # when it was last reported, in seconds since the epoch
    from_probe: bool = False  # found while the driver loaded, so that load does not clear it


class Episode(NamedTuple):
    """A fault that arose while its device had no such fault."""

    xid: Xid
    uuid: str | None  # by which a new card in the same slot is told apart


class Outage(NamedTuple):
    """A time during which a GPU had a fault that drains its node, other than an Xid."""

    device: str
    code: str  # of the first finding
    at: float
    uuid: str | None  # a card that is lost has none until it returns
    has_ended: bool = False


class Rise(NamedTuple):
    """An error counter's increase between two looks."""

    counter: str  # its device, a space and its name
    amount: int
    seconds: float  # between the looks
    at: float


class History(NamedTuple):
    at: float = 0  # of the last look; 0 if there has been none since the boot
    cursor: str = ""  # the start of the last record that was read from the kernel log
    xids: Sequence[Xid] = ()  # those that no reset or reboot has cleared
    readings: Mapping[str, int] = {}  # each counter's last value
    rises: Sequence[Rise] = ()
    awaiting_reset: Sequence[str] = ()  # the GPUs for which the driver last asked for one
    episodes: Sequence[Episode] = ()  # only these and the outages outlast a reboot
    outages: Sequence[Outage] = ()

    def increase(self, device: str, counter: str) -> int:
        return sum(rise.amount for rise in self.rises if rise.counter == f"{device} {counter}")

    def peak_per_minute(self, device: str, counter: str) -> float:
        """Two looks in quick succession count as a minute apart, or one error would be a storm."""
        own = (rise for rise in self.rises if rise.counter == f"{device} {counter}")
        return max((rise.amount / max(rise.seconds / 60, 1) for rise in own), default=0)

    def to_json(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "xids": [xid._asdict() for xid in self.xids],
            "rises": [rise._asdict() for rise in self.rises],
            "outages": [outage._asdict() for outage in self.outages],
            "episodes": [{"xid": one.xid._asdict(), "uuid": one.uuid} for one in self.episodes],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> History:
        return cls(**data)._replace(
            xids=[Xid(**xid) for xid in data.get("xids", ())],
            rises=[Rise(**rise) for rise in data.get("rises", ())],
            outages=[Outage(**outage) for outage in data.get("outages", ())],
            episodes=[Episode(Xid(**one["xid"]), one["uuid"]) for one in data.get("episodes", ())],
        )
