"""Reads the NVIDIA driver's reports from the kernel log, or from a saved copy of it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clustergen.findings import printable
from clustergen.host.hardware.nvidia import xid_catalog
from clustergen.host.spec.hardware_facts import KERNEL_LOG
from clustergen.host.spec.history import Xid
from clustergen.host.spec.node_spec import pci_address

_ADDRESS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(?:\.[0-7])?"
_XID = (
    rf"(?:NVRM|nvidia-nvswitch\d+): (S?Xid) \((?:PCI:)?({_ADDRESS})[^)]*\): (\d{{1,6}}),? *"
    r"(?:pid=([^,]*), *(?:name=(.{0,16}?), +)?)?(.*)"
)
_OFF_THE_BUS = rf"NVRM: GPU (?:at )?({_ADDRESS}):? .*fallen off the bus"
# The driver's probe reports on several lines, and only the first has the address.
_PROBED = rf"NVRM: The NVIDIA GPU ({_ADDRESS})"
_NO_START = rf"NVRM: GPU ({_ADDRESS}): (?:RmInitAdapter|rm_init_adapter) failed"
_FABRIC_MANAGER = rf"detected NVSwitch ((?:non-)?fatal) error (\d{{1,6}}) .*pci bus id ({_ADDRESS})"
_FRESH_START = (
    r"Linux version \d+\.\d|-- (?:Boot \w+|Reboot) --|nvidia-nvlink: Nvlink Core is being"
)
_OF_INTEREST = r"NVRM: |nvidia-nv(?:switch\d+|link): |Linux version |^-- |detected NVSwitch"
_RECORD = r"(\d+),\d+,(\d+),[^;]*;"  # of /dev/kmsg: its priority, and microseconds since the boot
# What comes before a name that a user chose, in the lines about a crash, an audit or an OOM kill.
_USERS_TEXT = r"[^\s\[]\[\d+\]|audit|(?i:comm)[=:]|task=|rocess \d|\[ *\d+\] +\d"
# A program's name has up to 15 characters, of which any can be a comma or a quote.
_PROGRAM = r"pid=[^,]*, *(?:name=.{0,15}, +)?|(?<=client )'.{0,15}' \(pid \d+\) ?"
_FIRST_USER_PRIORITY = 8  # from here on, a program wrote the record


class FreshStart(NamedTuple):
    """A boot, or the driver's module loaded anew. It clears every fault before it."""

    after_probe: bool = False  # the driver logs its load only after it has probed the cards


def _xid(kind: str, code: str, address: str, text: str, detail: str = "") -> Xid:
    number = int(code)
    if (kind, number) == ("Xid", xid_catalog.RECOVERY_ACTION):
        detail = xid_catalog.recovery_action(text)
    level = xid_catalog.level(kind, number, text)
    return Xid(kind, number, pci_address(address) or address, level, printable(detail))


def _message(line: str) -> str:
    """The kernel's own words, without what the log puts before them. Empty if they are another's.

    A crashing program's name and file are logged, and must neither drain a node nor clear a fault.
    """
    start = re.search(_OF_INTEREST, line)
    if not start:
        return ""
    if record := re.match(_RECORD, line):
        return line[record.end() :] if int(record[1]) < _FIRST_USER_PRIORITY else ""
    is_quoted = re.search(_USERS_TEXT, line[: start.start()]) and start[0] != "detected NVSwitch"
    return "" if is_quoted else line[start.start() :]


def _report(message: str, probed: str | None) -> Xid | FreshStart | None:
    """`probed` is the card that the driver's probe has last named."""
    off_the_bus = str(xid_catalog.OFF_THE_BUS)
    if match := re.match(_XID, message):
        kind, address, code, pid, name, text = match.groups()
        if kind == "SXid" and text.startswith(("Severity", "Data")):
            return None  # these two lines follow each SXid
        process = f"process {pid} {name or ''}".strip() if (pid or "").isdigit() else ""
        return _xid(kind, code, address, text, process)
    if match := re.match(_OFF_THE_BUS, message):
        return _xid("Xid", off_the_bus, match[1], "")
    if probed and message.startswith("NVRM: ") and "fallen off the bus" in message:
        return _xid("Xid", off_the_bus, probed, "")._replace(from_probe=True)
    if match := re.match(_NO_START, message):
        return Xid("Start", 0, pci_address(match[1]) or match[1], xid_catalog.NO_START)
    if match := re.match(_FABRIC_MANAGER, message):
        return _xid("SXid", match[2], match[3], match[1])
    if message.startswith("NVRM: loading NVIDIA"):
        return FreshStart(after_probe=True)
    return FreshStart() if re.match(_FRESH_START, message) else None


def reports_in(pieces: Iterable[str], booted: float = 0) -> Iterator[Xid | FreshStart]:
    """Of /dev/kmsg, dmesg, the journal or syslog, in pieces of whole lines.

    With the time of the boot, each report has its own.
    """
    words = ("NVRM", "nvidia-nv", "NVSwitch", "Linux version", "-- Boot", "-- Reboot")
    probed = None
    for piece in pieces:
        present = [word for word in words if word in piece]
        for line in piece.split("\n") if present else ():
            if not any(word in line for word in present) or not (
                message := _message(line.rstrip())
            ):
                continue
            if match := re.match(_PROBED, message):
                probed = match[1]
            report = _report(message, probed)
            if isinstance(report, Xid) and booted:
                stamp = re.match(_RECORD, line)
                report = report._replace(at=booted + (int(stamp[2]) / 1e6 if stamp else 0))
            if report is not None:
                probed = None
                yield report


def reports(text: str, booted: float = 0) -> Iterator[Xid | FreshStart]:
    return reports_in([text], booted)


def drivers_lines(text: str) -> list[str]:
    """The driver's lines of a log, each with its time, and without the names of users' programs."""
    lines = []
    for line in text.split("\n"):
        message = _message(line.rstrip())
        if message.startswith(("NVRM: ", "nvidia-nv", "detected NVSwitch")):
            stamp = re.match(_RECORD, line)
            plain = re.match(r"\[ *[\d.]+\]|\w{3} [ \d]\d [\d:]{8}|\d{4}-\d\d-\d\dT\S+", line)
            time = f"[{int(stamp[2]) / 1e6:.6f}]" if stamp else plain[0] if plain else ""
            lines.append(f"{time} {re.sub(_PROGRAM, '', message)}".lstrip())
    return lines


def _records() -> list[bytes]:
    descriptor, parts = os.open(KERNEL_LOG, os.O_RDONLY | os.O_NONBLOCK), []
    try:
        while True:
            try:
                parts.append(os.read(descriptor, 2**16))
            except BrokenPipeError:  # the kernel has overwritten the next record
                continue
            except BlockingIOError:
                return parts
            if not parts[-1]:
                return parts
    finally:
        os.close(descriptor)


def read_after(cursor: str) -> tuple[str, str]:
    """The records after the one that starts with `cursor`, and the cursor of the last.

    The kernel cannot seek to a record, so the older ones are read too, but are not looked at.
    """
    log = b"".join((b"\n", *_records()))
    known = log.rfind(f"\n{cursor}".encode()) if cursor else -1
    news = log[log.find(b"\n", known + 1) if known >= 0 else 0 :].decode(errors="replace")
    starts = re.findall(r"\n(\d+,\d+,\d+,)", news[-(2**14) :])  # no record is that long
    return news, starts[-1] if starts else cursor
