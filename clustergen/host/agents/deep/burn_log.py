"""Reads what gpu-burn prints. It exits with 0 even if a GPU is faulty. Pure.

It also calls a GPU OK that never started or has stopped working: only a wrong result is FAULTY.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clustergen.host.agents.deep import results
from clustergen.host.agents.deep.results import Evidence, Figure, Result

_PROGRESS = re.compile(r"(?:([\d.]{1,6})% +)?proc'd: ([^\r\n%]*?) errors: ([^\r\n%]*?) temps")
_WORK = re.compile(r"(-?\d{1,18}) \((\d{1,18})? ?[^)]*\)")
_COMPLAINT = re.compile(r"(?:Couldn't init a GPU test|Failure during compute|what\(\)): .*")


@dataclass
class _Gpu:
    """gpu-burn reports a GPU's work in batches, which can be a quarter of a minute apart."""

    count: int = 0
    speed: int = 0
    batch: int = 0
    last_report: float = 0  # in percent of the run
    longest_pause: float = 0
    reports: int = 0
    has_died: bool = False
    has_erred: bool = False

    def advance(self, percent: float, count: int, speed: int) -> None:
        if count > self.count:
            self.longest_pause = max(self.longest_pause, percent - self.last_report)
            self.count, self.batch = count, math.gcd(self.batch, count)
            self.last_report, self.reports = percent, self.reports + 1
        self.speed = speed

    def has_stopped(self, end: float, best: _Gpu) -> bool:
        """By its own pace, or where the log has too few lines for that, by the best GPU's."""
        if self.reports and end - self.last_report > max(2.5 * self.longest_pause, 20):
            return True
        due = best.count * min((self.speed or best.speed) / (best.speed or 1), 1)
        batch = math.gcd(self.batch, best.batch)
        return self.reports < 2 and self.count < 0.7 * due and due - self.count > 1.5 * batch


def _followed(text: str) -> tuple[list[_Gpu], float]:
    """Each GPU at the end of the log, and how much of the run had passed by then."""
    gpus: list[_Gpu] = []
    percent = 0.0
    for line in _PROGRESS.finditer(text):
        work = _WORK.findall(line[2])
        percent = float(line[1]) if re.fullmatch(r"\d+\.?\d*", line[1] or "") else percent
        gpus += [_Gpu() for _ in work[len(gpus) :]]
        for gpu, (count, speed), errors in zip(gpus, work, line[3].split("- ")):
            gpu.advance(percent, int(count), int(speed or 0))
            gpu.has_died |= "DIED" in errors
            gpu.has_erred |= "WARNING" in errors
    return gpus, percent


def _stoppages(gpus: Sequence[_Gpu], end: float) -> Iterator[str]:
    best = max(gpus, key=lambda gpu: gpu.count, default=_Gpu())
    for number, gpu in enumerate(gpus):
        if gpu.has_died:
            yield f"GPU {number} died"
        elif gpu.has_stopped(end, best):
            yield f"GPU {number} stopped working during the test"


def _evidence(gpus: Sequence[_Gpu], stopped: int, complaints: str) -> Evidence:
    """Work that was done shows that the program suits the node."""
    if not any(gpu.count for gpu in gpus):
        return results.evidence_in(complaints)
    return (
        Evidence.PROOF
        if stopped < len(gpus)
        else max(results.evidence_in(complaints), Evidence.STRONG)
    )


def read(text: str, declared: int = 0) -> Result:
    verdicts = dict(re.findall(r"GPU (\d{1,4}): (OK|FAULTY)", text))
    gpus, end = _followed(text)
    wrong = {int(number) for number in re.findall(r"GPU (\d{1,4}): FAULTY", text)}
    wrong |= {number for number, gpu in enumerate(gpus) if gpu.has_erred}
    faults, stopped = (
        [f"GPU {n} computed wrongly" for n in sorted(wrong)],
        list(_stoppages(gpus, end)),
    )
    complaints = "\n".join(_COMPLAINT.findall(text))
    if faults:
        return Result(faults=[*faults, *stopped])
    if problem := results.program_problem(complaints or ("" if gpus else text)):
        return Result(not_run=problem)
    if stopped:
        return Result(faults=stopped, evidence=_evidence(gpus, len(stopped), complaints))
    if complaints:
        return results.failed(complaints.partition("\n")[0], complaints)
    if not verdicts or len(verdicts) < len(gpus):
        return Result(not_run="it printed no verdict for each GPU, so the output is cut off")
    if idle := [n for n in range(len(verdicts)) if n >= len(gpus) or not gpus[n].count]:
        return Result(not_run=f"it reports no work of GPU {idle[0]}; a longer run may show some")
    speed, slowest = min((gpu.speed, number) for number, gpu in enumerate(gpus))
    figures = [Figure("speed", speed, "Gflop/s", f"GPU {slowest}")]
    return Result(figures, warnings=results.left_out(len(gpus), declared) or ())
