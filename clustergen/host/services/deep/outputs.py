"""Reads what dcgmi, nccl-tests, nvbandwidth and gpu-burn print. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_CONFIGURATION = 5  # DCGM's severity for a setting, such as persistence mode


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


def _dcgm_results(report: Any) -> Iterator[tuple[str, str, bool]]:
    """Each one's status and words, and whether it is only about a setting."""
    for category in report.get("test_categories", ()):
        for test in category["tests"]:
            for result in (*test["results"], test.get("test_summary", {})):
                said = result.get("warnings", [])
                notes = [
                    n if isinstance(n, dict) else {"warning": n}
                    for n in (said if isinstance(said, list) else [said])
                ]
                gpu = next(
                    (result[k] for k in ("entity_id", "gpu_id", "gpu_ids") if k in result), ""
                )
                if "entity_id" not in result and "test_summary" in test and not notes:
                    continue  # a summary that only repeats the GPUs' results
                where = test["name"] + (f" on GPU {gpu}" if gpu != "" else "")
                words = ": ".join([where, *(note["warning"] for note in notes[:1])])
                is_setting = test["name"] == "Persistence Mode" or (
                    bool(notes) and all(n.get("error_severity") == _CONFIGURATION for n in notes)
                )
                yield result.get("status", "").lower(), words, is_setting


def dcgm(text: str) -> Result:
    """`dcgmi diag -j` of DCGM 3 and 4. A failed check of the settings makes it skip the rest."""
    try:
        data, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        report = data.get("DCGM Diagnostic") or data["DCGM GPU Diagnostic"]
        results = list(_dcgm_results(report))
    except (ValueError, KeyError, TypeError, AttributeError):
        return Result(not_run="it printed no report")
    faults = [words for status, words, setting in results if status == "fail" and not setting]
    warnings = [w for status, w, _ in results if status in ("fail", "warn") and w not in faults]
    problem = report.get("runtime_error") or data.get("runtime_error")
    if not problem and not any(status in ("pass", "fail", "warn") for status, _, _ in results):
        problem = "it skipped every test"
    if not problem and warnings and any(s == "fail" for s, _, _ in results) and not faults:
        problem = "it stopped at a setting" if any(s == "skip" for s, _, _ in results) else None
    return Result((), faults, warnings, problem)


def nccl(text: str, hosts: int = 1) -> Result:
    """The bus bandwidth at the largest size. Its own average is over all sizes, and so too low."""
    if failure := re.search(r"Test (?:NCCL|CUDA) failure.*", text):
        return Result(faults=[failure[0]])
    if wrong := re.search(r"Out of bounds values *: *([1-9]\d*)", text):
        return Result(faults=[f"{wrong[1]} values came out wrong"])
    head = re.search(r"(?m)^# +(size .*)", text)
    columns = head[1].split() if head else []
    rows = [row for row in map(str.split, text.splitlines()) if len(row) == len(columns)]
    sized = [row for row in rows if row and row[0].isdecimal()]
    if "busbw" not in columns or not sized or "Out of bounds values" not in text:
        return Result(not_run="it printed no whole table")
    if (
        len(set(re.findall(r"(?m)^# +Rank .* on +(\S+)", text))) < hosts
        or text.count("# nThread") > 1
    ):
        return Result(not_run="each node ran it alone, so it was built without MPI")
    largest = max(sized, key=lambda row: int(row[0]))
    return Result([Figure("bus bandwidth", float(largest[columns.index("busbw")]), "GB/s")])


def nvbandwidth(text: str) -> Result:
    """The lowest cell of each matrix: its sum would hide one slow GPU."""
    figures = []
    for name, body in re.findall(r"(?ms)^Running (\w+)\.$(.*?)^SUM ", text):
        lines = body.strip().splitlines()
        if len(lines) < 3 or "bandwidth (GB/s)" not in lines[0]:
            continue
        cells = [
            (float(cell), f"GPU {gpu}" if "CPU(row)" in lines[0] else f"GPUs {row[0]} and {gpu}")
            for row in map(str.split, lines[2:])
            for gpu, cell in zip(lines[1].split(), row[1:])
            if re.fullmatch(r"\d+\.\d+", cell)
        ]
        figures += [Figure(name, value, "GB/s", part) for value, part in sorted(cells)[:1]]
    faults = re.findall(r"(?m)^.*(?:CUDA_ERROR|ASSERT|Invalid value when checking).*", text)[:1]
    return Result(figures, faults, not_run=None if figures or faults else "it printed no matrix")


def gpu_burn(text: str) -> Result:
    """It exits with 0 even if a GPU is faulty."""
    verdicts = re.findall(r"GPU (\d+): (OK|FAULTY)", text)
    faults = [f"GPU {gpu} computed wrongly" for gpu, verdict in verdicts if verdict == "FAULTY"]
    progress = re.findall(r"proc'd: (.*?) +errors: (.*?) +temps", text)
    speeds, errors = progress[-1] if progress else ("", "")
    faults += [f"GPU {n} died" for n, count in enumerate(errors.split("- ")) if "DIED" in count]
    if not verdicts and not faults:
        return Result(not_run="it printed no verdict")
    each = [(int(speed), n) for n, speed in enumerate(re.findall(r"\((\d+) Gflop/s", speeds))]
    figures = [Figure("speed", value, "Gflop/s", f"GPU {n}") for value, n in sorted(each)[:1]]
    return Result(figures, faults)
