"""`status` as text. However many nodes there are, it keeps to one screen unless asked for all."""

import textwrap
from collections.abc import Iterator, Sequence

from clustergen import hostlist
from clustergen.findings import Severity
from clustergen.reports.status import Gpus, NodeOut, Status
from clustergen.validation.upkeep import ago

WIDTH, HEIGHT = 100, 24
_GPU_TYPES, _EXCEPTIONS, _IDLE_JOBS = 5, 2, 3  # the lines that each gets on one screen


def _cut(line: str, width: int = WIDTH) -> str:
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _head(status: Status) -> Iterator[str]:
    silent = (
        f"; {', '.join(status.silent_controllers)} does not answer"
        if status.silent_controllers
        else ""
    )
    yield f"{status.cluster}: the controller in charge is {status.controller or 'unknown'}{silent}"
    counts = ", ".join(
        f"{status.nodes[s]:,} {s}"
        for s in ("idle", "busy", "powered down", "out")
        if status.nodes[s]
    )
    yield f"Nodes: {counts or 'none'}. Jobs: {status.running} running, {status.pending} pending."
    if set(status.backup_ages.values()) == {None}:
        yield "No backup has been made yet."
    elif status.backup_ages:
        ages = (f"{kind} {ago(age)}" for kind, age in status.backup_ages.items())
        yield f"Last backup: {', '.join(ages)}."
    for fault in status.faults:
        yield f"{fault.code} on {hostlist.fold(fault.nodes)}: {fault.message}"
        yield f"  fix: {fault.fix}"
    if run := status.last_deep_run:
        errors = [finding for finding in run["findings"] if finding["severity"] == Severity.ERROR]
        tested = len({node for test in run["tests"] for node in test["nodes"]})
        named = hostlist.fold(dict.fromkeys(node for f in errors for node in f.get("nodes", ())))
        codes = ", ".join(dict.fromkeys(finding["code"] for finding in errors))
        outcome = f"{codes} {named and f'on {named}'}".strip() or "no fault"
        yield f"Deep tests on {run['ended'][:10]}, of {tested:,} nodes: {outcome}"


def _gpu_table(status: Status, most: int | None) -> Iterator[str]:
    rows = sorted(status.gpus, key=lambda row: -sum(row[1:]))
    if most and len(rows) > most:
        _, *columns = zip(*rows[most - 1 :], strict=True)
        free, busy, out = map(sum, columns)
        rows[most - 1 :] = [Gpus(f"{len(rows) - most + 1} other types", free, busy, out)]
    width = max([4, *(len(row.type) for row in rows)])
    yield from ("", f"{'GPUs':{width}}   free   busy    out") if rows else ()
    yield from (f"{row.type:{width}} {row.free:6,} {row.busy:6,} {row.out:6,}" for row in rows)


def _alike(out: Sequence[NodeOut], whole: bool) -> list[list[NodeOut]]:
    """The largest first."""
    groups: dict[tuple[str, ...], list[NodeOut]] = {}
    for one in out:
        key = (one.state, one.reason, one.since, *one.jobs) if whole else (one.state, one.cause)
        groups.setdefault(key, []).append(one)
    return sorted(groups.values(), key=len, reverse=True)


def _entry(group: Sequence[NodeOut], whole: bool) -> list[str]:
    first, nodes = group[0], hostlist.fold(one.node for one in group)
    if not whole and len(nodes) > 30:
        nodes = f"{len(group):,} nodes ({first.node}, ...)"
    since = min(filter(None, (one.since for one in group)), default="")[:16].replace("T", " ")
    reason = first.reason if len({one.reason for one in group}) == 1 else first.cause
    head = f"{nodes} {first.state}" + (f" since {since}" if since else "")
    jobs = list(dict.fromkeys(job for one in group for job in one.jobs))
    details = [f"why: {reason or 'Slurm has no reason'}", f"fix: {first.fix}"]
    details += [f"jobs: {', '.join(jobs)}"] if jobs else []
    wrapper = textwrap.TextWrapper(
        WIDTH, "  ", "    ", max_lines=None if whole else 2, placeholder=" ..."
    )
    return [head, *(line for text in details for line in wrapper.wrap(text))]


def _out(status: Status, room: int | None) -> list[str]:
    groups, lines = _alike(status.out, room is None), [""] if status.out else []
    for index, group in enumerate(groups):
        entry = _entry(group, room is None)
        if room is not None and len(lines) + len(entry) + (index + 1 < len(groups)) > room:
            rest = [one.node for others in groups[index:] for one in others]
            return [
                *lines,
                f"`status --all` shows {len(rest):,} more that are out: {hostlist.fold(rest)}",
            ]
        lines += entry
    return lines


def _exceptions(status: Status, most: int | None) -> Iterator[str]:
    shown = sorted(status.exceptions, key=lambda one: not one.expired)
    if most and len(shown) > most:
        ended = sum(one.expired for one in shown)
        nodes = hostlist.fold(one.node for one in status.exceptions)
        yield from (
            "",
            f"Exceptions: {len(shown):,}, of which {ended:,} are past their end, on {nodes}",
        )
    elif shown:
        yield from ("", *(f"Exception for {one}" for one in shown))


def _idle(status: Status, most: int | None) -> Iterator[str]:
    shown = status.idle[: most - 1] if most and len(status.idle) > most else status.idle
    yield from [""] if shown else ()
    for one in shown:
        yield (
            f"Job {one.job} of {one.user} has left {one.idle_gpus} of its {one.gpus} GPUs on "
            f"{one.nodes} idle for {one.idle_seconds // 60:,} minutes."
        )
    if rest := status.idle[len(shown) :]:
        gpus = sum(one.idle_gpus for one in rest)
        yield f"`status --all` shows {len(rest):,} more jobs, with {gpus:,} idle GPUs."


def as_text(status: Status, whole: bool) -> str:
    top = [*_head(status), *_gpu_table(status, None if whole else _GPU_TYPES)]
    bottom = list(_idle(status, None if whole else _IDLE_JOBS))
    bottom += _exceptions(status, None if whole else _EXCEPTIONS)
    lines = [*top, *_out(status, None if whole else HEIGHT - 1 - len(top) - len(bottom)), *bottom]
    return "\n".join(lines if whole else map(_cut, lines))
