"""Reads the NVIDIA driver's reports from the kernel log, or from a saved copy of it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from clustergen.host.hardware.nvidia import xid_catalog
from clustergen.host.spec.hardware_facts import KERNEL_LOG
from clustergen.host.spec.history import Xid
from clustergen.host.spec.node_spec import pci_address

_ADDRESS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(?:\.[0-7])?"
_XID = (
    rf"(?:NVRM|nvidia-nvswitch\d+): (S?Xid) \((?:PCI:)?({_ADDRESS})[^)]*\): (\d{{1,6}}),? *"
    r"(?:pid=([^,]*), *(?:name=(.{0,16}?), +)?)?(.*)"
)
# A saved log has the second form on three lines, of which only the first is needed.
_OFF_THE_BUS = (
    rf"NVRM: (?:GPU (?:at )?({_ADDRESS}):? .*fallen off the bus"
    rf"|The NVIDIA GPU ({_ADDRESS})(?:$|\\x0a))"
)
_FABRIC_MANAGER = rf"detected NVSwitch ((?:non-)?fatal) error (\d{{1,6}}) .*pci bus id ({_ADDRESS})"
_FRESH_START = r"Linux version \d|^-- (?:Boot \w+|Reboot) --|NVRM: loading NVIDIA"
_OF_INTEREST = ("NVRM", "SXid", "NVSwitch", "Linux version", "-- Boot", "-- Reboot")


class FreshStart(NamedTuple):
    """A boot, or the driver's module loaded anew. It clears every fault before it."""


def _xid(kind: str, code: str, address: str, text: str, detail: str = "") -> Xid:
    number = int(code)
    if (kind, number) == ("Xid", xid_catalog.RECOVERY_ACTION):
        detail = xid_catalog.recovery_action(text)
    shown = "".join(letter if letter.isprintable() else "?" for letter in detail)
    level = xid_catalog.level(kind, number, text)
    return Xid(kind, number, pci_address(address) or address, level, shown)


def _report(line: str, following: str) -> Xid | FreshStart | None:
    if match := re.search(_XID, line):
        kind, address, code, pid, name, text = match.groups()
        process = f"process {pid} {name or ''}".strip() if (pid or "").isdigit() else ""
        return _xid(kind, code, address, text, process)
    if (match := re.search(_OFF_THE_BUS, line)) and "fallen off the bus" in line + following:
        return _xid("Xid", str(xid_catalog.OFF_THE_BUS), match[1] or match[2], "")
    if match := re.search(_FABRIC_MANAGER, line):
        return _xid("SXid", match[2], match[3], match[1])
    return FreshStart() if re.search(_FRESH_START, line) else None


def reports(text: str, booted: float = 0) -> Iterator[Xid | FreshStart]:
    """Of /dev/kmsg, dmesg, the journal or syslog. With the time of the boot, each has its own."""
    lines = text.split("\n") if any(word in text for word in _OF_INTEREST) else []
    for index, line in enumerate(lines):
        if any(word in line for word in _OF_INTEREST):
            report = _report(line.rstrip(), "".join(lines[index + 1 : index + 3]))
            if isinstance(report, Xid) and booted:
                stamp = re.match(r"\d+,\d+,(\d+)", line)
                report = report._replace(at=booted + (int(stamp[1]) / 1e6 if stamp else 0))
            if report is not None:
                yield report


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
