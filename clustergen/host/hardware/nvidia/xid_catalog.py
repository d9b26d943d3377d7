"""What each Xid and SXid calls for.

The Xids follow the immediate actions of NVIDIA's Xid catalogue for Ampere and later, and the SXids
NVIDIA's Fabric Manager guide, both as gpud lists them. Of the Xids that call for a reset, those on
which the catalogue, DCGM, gpud and Meta's GCM agree are called fatal. So are 167 and 173, which the
catalogue lacks and the driver's nverror.h calls fatal.
"""

from __future__ import annotations

import re

from clustergen.host.spec.history import Xid

FATAL, SERIOUS, JOB, MINOR, HARMLESS = "fatal", "serious", "job", "minor", "harmless"
EARLIER = "earlier"  # was fatal or serious, and is too old to tell whether a reset has cleared it
RECOVERED = "recovered"  # no fault: the driver withdraws its call for a reset
RESUMED = "resumed"  # no fault: the driver withdraws a call that needed no reset
NO_START = "no start"  # not an Xid: the driver could not start the card
FAULTS = (FATAL, SERIOUS)
OFF_THE_BUS, CONTAINED, RECOVERY_ACTION = 79, 94, 154

_XIDS = {
    FATAL: {48, 64, 79, 95, 119, 120, 140, 167, 173},
    SERIOUS: {46, 54, 62, 74, 78, 109, 110, 136, 142, 143, 151, 155, 156, 158, 159},
    JOB: {8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 75, 76, 77, 80, 88, 89, 139}
    | {*range(68, 73), *range(82, 87), *range(96, 106), *range(126, 136)},
    # 45 follows every cancelled job, and 171 and 172 only add detail to 48.
    HARMLESS: {37, 38, 43, 44, 45, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157}
    | {160, 161, 171, 172},
}
_NVLINK_5 = range(144, 151)
_ALWAYS_FATAL_SXIDS = {12020, 22003, 22011, *range(23001, 23018)}
_MEANINGS = {
    13: "graphics engine exception",
    31: "memory page fault",
    46: "the GPU stopped processing",
    48: "double-bit ECC error",
    54: "auxiliary power is not connected",
    62: "the GPU's microcontroller halted",
    64: "faulty memory could not be remapped",
    74: "NVLink error",
    79: "the GPU has fallen off the bus",
    94: "contained memory error",
    95: "uncontained memory error",
    109: "context switch timeout",
    119: "the GPU's firmware does not answer",
    120: "error in the GPU's firmware",
    140: "unrecovered ECC error",
    143: "the GPU failed to initialise",
    167: "fatal timeout of the PCIe link",
    173: "fatal failure of the link between the CPU and the GPU",
    RECOVERY_ACTION: "the driver's recovery action changed",
    **dict.fromkeys(_NVLINK_5, "NVLink error"),
}
_REBOOT = "reboot the node with `clustergen reboot`"
_SUPPORT = "run `nvidia-bug-report.sh`, and send its file to the vendor"
_FIXES = {
    54: "power the node off, and reconnect the card's power cables",
    64: "reset the GPU (`nvidia-smi -r`) or reboot, and have the card replaced",
    78: "update the driver and the card's firmware",
    79: f"{_REBOOT}; if the card stays away, check its seat and power",
    142: _SUPPORT,
    151: _REBOOT,
    159: _SUPPORT,
}


def recovery_action(text: str) -> str:
    """From "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"."""
    match = re.search(r" to 0x\w+ \(([^)]*)\)\s*$", text)
    return match[1] if match else ""


def level(kind: str, code: int, text: str) -> str:
    """`text` is what follows the code and the process in the driver's line."""
    if kind == "SXid":
        if code in _ALWAYS_FATAL_SXIDS:
            return FATAL
        return SERIOUS if text.lower().startswith("fatal") else MINOR
    if code == RECOVERY_ACTION:
        action = recovery_action(text)
        if action.lower() == "none":
            return RECOVERED if re.search("(?i)reset|reboot", text) else RESUMED
        return FATAL if re.search("(?i)reset|reboot", action) else MINOR
    if code == CONTAINED:  # the line says whether the GPU needs a reset, at once or after a drain
        return SERIOUS if "RST: Yes" in text else MINOR
    if code in _NVLINK_5:
        return SERIOUS if " Fatal " in text else MINOR
    return next((name for name, codes in _XIDS.items() if code in codes), MINOR)


def meaning(kind: str, code: int) -> str | None:
    return _MEANINGS.get(code) if kind == "Xid" else None


def fix(xid: Xid) -> str | None:
    """None where the usual fix of its finding will do."""
    if (xid.kind, xid.code, xid.level) == ("Xid", CONTAINED, MINOR):
        return (
            "tell the job's user that the card's memory failed, and to run the job again; reset "
            "the GPU when it is free, and have it replaced if this returns"
        )
    if xid.level not in FAULTS:
        return None
    if xid.kind == "SXid" or (xid.code == RECOVERY_ACTION and "reboot" in xid.detail.lower()):
        return _REBOOT
    return _FIXES.get(xid.code)
