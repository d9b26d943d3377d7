"""Reads `dcgmi diag -j` of DCGM 3 and 4. The numbers are those of dcgm_errors.h. Pure."""

from __future__ import annotations

import enum
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clustergen.host.agents.deep import results
from clustergen.host.agents.deep.results import Evidence, Result, one_line

_ISOLATE, _CONFIGURATION, _RESET = 2, 5, 6  # severities
# DCGM's own set-up, libraries and permissions, or another process on the GPU.
_COULD_NOT_TEST = {21, 22, 24, 25, 26, 27, 44, 49, 53, 56, 67, 73, 89, 90, 91, 97, 124}
# Heat, clocks, power, bandwidth and latency.
_SLOW = {10, 12, 30, 31, 40, 41, 42, 43, 45, 46, 50, 62, 63, 110}
_START = re.compile(r'(?m)^\s*(\{)\s*"')


class _Kind(enum.IntEnum):
    """The gravest comes last."""

    SKIPPED = 0
    PASSED = 1
    WARNED = 2
    SETTING = 3
    SLOW = 4
    NOT_TESTED = 5
    FAILED = 6
    BROKEN = 7


class _Outcome(NamedTuple):
    kind: _Kind
    test: str
    gpu: str
    words: str
    is_of_hardware: bool


def _kind(test: str, status: str, note: Mapping[str, Any]) -> _Kind:
    """The status is not enough: DCGM passes or only warns of some errors that it records."""
    number, severity = note.get("error_id"), note.get("error_severity")
    if number in _COULD_NOT_TEST or results.program_problem(note.get("warning", "")):
        return _Kind.NOT_TESTED
    if severity in (_ISOLATE, _RESET):
        return _Kind.BROKEN
    if status == "fail" and number in _SLOW:
        return _Kind.SLOW
    if status == "fail":
        is_setting = severity == _CONFIGURATION or test == "Persistence Mode"
        return _Kind.SETTING if is_setting else _Kind.FAILED
    if status not in ("pass", "warn"):
        return _Kind.SKIPPED
    return _Kind.WARNED if note or status == "warn" else _Kind.PASSED


def _outcome(test: str, result: Mapping[str, Any], is_of_hardware: bool) -> _Outcome:
    said, status = result.get("warnings") or [], str(result.get("status", "")).lower()
    listed = said if isinstance(said, list) else [said]
    notes = [note if isinstance(note, dict) else {"warning": note} for note in listed] or [{}]
    note = max(notes, key=lambda one: _kind(test, status, one))
    gpu = str(
        next((result[key] for key in ("entity_id", "gpu_id", "gpu_ids") if key in result), "")
    )
    where = f"{test} on {result.get('entity_group', 'GPU')} {gpu}" if gpu else test
    words = one_line(": ".join(filter(None, (where, note.get("warning")))))
    return _Outcome(_kind(test, status, note), test, gpu, words, is_of_hardware)


def _outcomes(report: Mapping[str, Any]) -> Iterator[_Outcome]:
    for category in report.get("test_categories") or ():
        for test in category.get("tests") or ():
            name, summary = test["name"], test.get("test_summary") or {}
            is_of_hardware = category.get("category") != "Deployment" and name != "software"
            own = [_outcome(name, one, is_of_hardware) for one in test.get("results") or ()]
            yield from own
            whole = _outcome(name, summary, is_of_hardware)
            is_repeated = whole.kind <= _Kind.PASSED or any(o.kind > _Kind.WARNED for o in own)
            if not own or summary.get("warnings") or not is_repeated:
                yield whole


def _why_incomplete(outcomes: Sequence[_Outcome]) -> str | None:
    """Level 1 has only the checks of the software, and so skips nothing."""
    if unable := [one.words for one in outcomes if one.kind == _Kind.NOT_TESTED]:
        return unable[0]
    due = [one for one in outcomes if one.is_of_hardware] or outcomes
    ran = [one for one in due if one.kind != _Kind.SKIPPED]
    has_skipped = len(ran) < len(due)
    if has_skipped and any(one.kind == _Kind.SETTING for one in outcomes):
        return "it stopped at a setting"
    if not ran:
        return "it skipped every test of the hardware"
    untested = sorted({one.gpu for one in due} - {one.gpu for one in ran} - {""})
    is_by_gpu = all(one.gpu.isdecimal() for one in ran)
    return f"it skipped every test of GPU {untested[0]}" if untested and is_by_gpu else None


def _evidence(outcomes: Sequence[_Outcome]) -> Evidence:
    passed = {one.test for one in outcomes if one.kind == _Kind.PASSED}
    failures = [one for one in outcomes if one.kind >= _Kind.FAILED]
    if not failures or any(one.kind == _Kind.BROKEN or one.test in passed for one in failures):
        return Evidence.PROOF
    return Evidence.STRONG


def read(text: str, gpus: int = 0) -> Result:
    try:
        start = _START.search(text)
        data, _ = json.JSONDecoder().raw_decode(text, start.start(1) if start else len(text))
        report = data.get("DCGM Diagnostic") or data["DCGM GPU Diagnostic"]
        outcomes = list(_outcomes(report))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return Result(not_run="it printed no whole report in JSON")

    def words(*kinds: _Kind) -> list[str]:
        return list(dict.fromkeys(one.words for one in outcomes if one.kind in kinds))

    faults, error = (
        words(_Kind.FAILED, _Kind.BROKEN),
        report.get("runtime_error") or data.get("runtime_error"),
    )
    problem = None if faults else one_line(str(error)) if error else _why_incomplete(outcomes)
    ran = {one.test for one in outcomes if one.kind != _Kind.SKIPPED}
    skipped = dict.fromkeys(
        one.test for one in outcomes if one.is_of_hardware and one.test not in ran
    )
    warnings = words(_Kind.WARNED, _Kind.SETTING)
    if not (faults or problem):
        warnings += [f"it skipped {', '.join(skipped)}"] if skipped else []
        tested = {gpu for one in outcomes for gpu in re.findall(r"\d+", one.gpu)}
        warnings += results.left_out(len(tested), gpus)
    return Result((), faults, warnings, problem, words(_Kind.SLOW) or (), _evidence(outcomes))
