"""What one run of a test says of its node, and whom an error of CUDA's points at. Pure."""

from __future__ import annotations

import enum
import re
from collections.abc import Sequence
from typing import NamedTuple

# The words of CUDA, cuBLAS and NCCL, and the names of their errors. A dot stands for " " or "_".
_OF_THE_PROGRAM = re.compile(
    r"driver.version.is.insufficient|insufficient.?driver|requires a newer|unsupported.toolchain"
    r"|unsupported.?ptx|no.?kernel.?image|no.?binary.?for.?gpu|invalid.?device.?function"
    r"|kernel image is invalid|invalid.?image|ptx.jit|invalid.?ptx|jit.?compil|symbol.?not.?found"
    r"|forward compatibility|compat.?not.?supported|unsupported display driver|stub.?library"
    r"|system.?driver.?mismatch|arch.mismatch|absent from the device|incompatible nccl"
    r"|error while loading shared|undefined symbol|find compare kernel|invalid number of gpus"
    r"|invalid usage|out.?of.?memory|memory.?allocation|alloc.failed|busy or unavailable"
    r"|devices?.?unavailable",
    re.IGNORECASE,
)
_OF_THE_CARD = re.compile(r"uncorrectable|invalid value when checking", re.IGNORECASE)
_MOSTLY_OF_THE_CARD = re.compile(
    r"launch.?(fail|time)|illegal.?(memory|instruction|address)|misaligned|hardware.?stack"
    r"|unknown.error|error.?unknown|system.?not.?(yet|ready)|no.?(cuda-capable.)?device"
    r"|test timeout",
    re.IGNORECASE,
)


class Evidence(enum.IntEnum):
    """How surely a failure is the node's, and not the program's."""

    WEAK = 1  # it counts only if the same test passed on another node
    STRONG = 2  # it counts unless every node that was tested has failed
    PROOF = 3


class Figure(NamedTuple):
    """Higher is better."""

    name: str
    value: float
    unit: str
    part: str = ""  # the slowest GPU, whose figure this is


class Result(NamedTuple):
    figures: Sequence[Figure] = ()
    faults: Sequence[str] = ()
    warnings: Sequence[str] = ()
    not_run: str | None = None  # why nothing is known
    slow: Sequence[str] = ()  # what the program itself finds slow
    evidence: Evidence = Evidence.PROOF  # for the faults

    @property
    def has_passed(self) -> bool:
        return not (self.faults or self.not_run)


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text[:400]).split())


def _line_of(match: re.Match[str]) -> str:
    before = match.string[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
    return one_line(before + match.string[match.start() : match.start() + 200].partition("\n")[0])


def program_problem(text: str) -> str | None:
    """The line that shows a wrong build, or a GPU that another process holds."""
    match = _OF_THE_PROGRAM.search(text)
    return _line_of(match) if match and not _OF_THE_CARD.search(text) else None


def evidence_in(text: str) -> Evidence:
    if _OF_THE_CARD.search(text):
        return Evidence.PROOF
    return Evidence.STRONG if _MOSTLY_OF_THE_CARD.search(text) else Evidence.WEAK


def failed(fault: str, text: str) -> Result:
    """Of a run that ended with an error. `text` is all of its output."""
    if problem := program_problem(text):
        return Result(not_run=problem)
    return Result(faults=[one_line(fault)], evidence=evidence_in(text))


def left_out(tested: int, declared: int) -> list[str]:
    return [f"it tested {tested} of the node's {declared} GPUs"] if 0 < tested < declared else []
