"""Tells the output of the tests' programs apart, and reads nccl-tests' and nvbandwidth's. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from clustergen.host.agents.deep import burn_log, dcgm_report, results
from clustergen.host.agents.deep.results import Figure, Result
from clustergen.host.spec.deep_plan import BURN, COPY, DCGM, NCCL, NCCL_PAIRS

_SIGNS = {
    DCGM: r'"DCGM (?:GPU )?Diagnostic"',
    NCCL: r"# nThread \d|# nccl-tests version|Test (?:NCCL|CUDA) failure|Out of bounds values",
    COPY: r'nvbandwidth Version|"nvbandwidth" *:|Running \w+_(?:ce|sm)\.| in expression cu',
    BURN: r"proc'd: |Burning for \d|Using compare file|Tested \d+ GPUs:|Couldn't init a GPU test",
}
_NUMBER = r"\d{1,18}(?:\.\d+)?(?:e\+?\d{1,2})?"


def hosts_in(text: str) -> set[str]:
    """Those on which nccl-tests' ranks ran."""
    return set(re.findall(r"(?m)^# +Rank .* on +(\S+)", text))


def tests_in(text: str) -> list[str]:
    tests = [test for test, sign in _SIGNS.items() if re.search(sign, text)]
    return [NCCL_PAIRS if test == NCCL and len(hosts_in(text)) > 1 else test for test in tests]


def _table(text: str) -> tuple[list[str], list[list[str]]]:
    head = re.search(r"(?m)^# +(size .*)", text)
    columns = head[1].split() if head else []
    rows = (row for row in map(str.split, text.splitlines()) if len(row) == len(columns))
    return columns, [row for row in rows if row and re.fullmatch(r"[0-9]{1,18}", row[0])]


def nccl(text: str, hosts: int = 1, gpus: int = 0) -> Result:
    """The bus bandwidth at the largest size. Its own average is over all sizes, and so too low."""
    columns, rows = _table(text)
    checks = [cell for row in rows for name, cell in zip(columns, row) if name == "#wrong"]
    wrong = re.findall(r"Out of bounds values *: *([1-9]\d*)", text)
    if wrong := wrong or [cell for cell in checks if re.fullmatch(_NUMBER, cell) and float(cell)]:
        return Result(faults=[f"{wrong[0]} values came out wrong"])
    if failure := re.search(r"Test (?:(?:NCCL|CUDA) failure|timeout).*", text):
        return results.failed(failure[0], text)
    runs, ends = text.count("# nThread"), len(re.findall(r"Out of bounds values *: *0 OK", text))
    if "busbw" not in columns or not rows or ends < max(runs, 1):
        return Result(not_run=results.program_problem(text) or "it printed no whole table")
    if hosts > 1 and (len(hosts_in(text)) < hosts or runs > 1):
        return Result(not_run="each node ran it alone, so it was built without MPI")
    speed = max(rows, key=lambda row: int(row[0]))[columns.index("busbw")]
    if not re.fullmatch(_NUMBER, speed) or not float(speed):
        return Result(not_run="it measured no bus bandwidth, which takes two GPUs and large sizes")
    warnings = results.left_out(len(re.findall(r"(?m)^# +Rank ", text)), gpus * hosts)
    warnings += ["it did not check its results (-c 0)"] if set(checks) == {"N/A"} else []
    return Result([Figure("bus bandwidth", float(speed), "GB/s")], warnings=warnings or ())


def _lowest(name: str, title: str, matrix: list[list[str]]) -> Iterator[Figure]:
    """Its sum would hide one slow GPU."""
    cells = [
        (float(cell), f"GPU {gpu}" if "CPU(row)" in title else f"GPUs {row} and {gpu}")
        for row, own in enumerate(matrix if "bandwidth (GB/s)" in title else ())
        for gpu, cell in enumerate(own)
        if re.fullmatch(_NUMBER, cell)
    ]
    return (Figure(name, value, "GB/s", part) for value, part in sorted(cells)[:1])


def _copies_in_json(text: str) -> list[Figure] | None:
    """None if the output is cut off."""
    try:
        data, _ = json.JSONDecoder().raw_decode(
            text, text.rindex("{", 0, text.index('"nvbandwidth"'))
        )
        return [
            figure
            for case in data["nvbandwidth"].get("testcases", ())
            for matrix in [[list(map(str, row)) for row in case.get("bandwidth_matrix", ())]]
            for figure in _lowest(case["name"], case.get("bandwidth_description", ""), matrix)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _copies_in_text(text: str) -> list[Figure] | None:
    """None if the output is cut off. Every release that prints its version also prints a note."""
    figures: list[Figure] = []
    for case in re.split(r"(?m)^Running (?=\w+\.)", text)[1:]:
        body, end, _ = case.partition("\nSUM ")
        name, *lines = filter(None, map(str.strip, body.splitlines()))
        if not end and "Waived" not in case:
            return None
        if end and len(lines) > 2:
            figures += _lowest(name.rstrip("."), lines[0], [row.split()[1:] for row in lines[2:]])
    return (
        None if "nvbandwidth Version" in text and not re.search("NOTE: Th[ei]", text) else figures
    )


def nvbandwidth(text: str) -> Result:
    signs = r"\[(?:CUDA_ERROR|cudaError)|CUDA_ERROR_|NVML_ERROR|ASSERT|Invalid value when checking"
    if failure := re.search(f"(?:{signs}).*", text):
        return results.failed(failure[0], text)
    figures = _copies_in_json(text) if '"nvbandwidth"' in text else _copies_in_text(text)
    if figures is None:
        return Result(not_run="its output is cut off")
    return (
        Result(figures)
        if figures
        else Result(not_run=results.program_problem(text) or "it printed no matrix")
    )


def read(test: str, text: str, hosts: int = 1, gpus: int = 0) -> Result:
    """`gpus` is how many each node has, where the run may have left some out."""
    if test == DCGM:
        return dcgm_report.read(text, gpus)
    if test == BURN:
        return burn_log.read(text, gpus)
    return nvbandwidth(text) if test == COPY else nccl(text, hosts, gpus)
