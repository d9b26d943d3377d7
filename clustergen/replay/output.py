"""A replay's result as text, JSON and a page. A name stays text in each."""

import time
from collections.abc import Callable, Iterator, Sequence

from clustergen.findings import Json, counted, first_few, printable
from clustergen.replay.comparison import Measure, Range, Row, Setback, Side, Verdict
from clustergen.replay.replay import Result
from clustergen.reports.jinja import fill
from clustergen.reports.plain_table import table_lines

_Format = Callable[[float], str]
_PLOT_WIDTH, _PLOT_HEIGHT = 900, 160


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _hours(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.1f}"


# Each measure of a row, with its title, its format, and the words for less and for more of it.
MEASURES: dict[str, tuple[str, _Format, tuple[str, str]]] = {
    "mean_wait": ("Mean wait", duration, ("shorter", "longer")),
    "p95_wait": ("95th percentile of the wait", duration, ("shorter", "longer")),
    "gpu_hours": ("GPU-hours delivered", _hours, ("fewer", "more")),
}


def _range(values: Range | None, shown: _Format) -> str:
    if values is None:
        return "-"
    low, median, high = map(shown, values)
    return median if low == high else f"{median} ({low} to {high})"


def cells(measure: Measure, shown: _Format, words: tuple[str, str]) -> list[str]:
    change = {Verdict.LOWER: words[0], Verdict.HIGHER: words[1]}.get(
        measure.verdict, measure.verdict
    )
    real = "-" if measure.real is None else shown(measure.real)
    return [real, _range(measure.old, shown), _range(measure.new, shown), str(change)]


def _moment(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(at))


def _head(result: Result) -> str:
    window, runs = result.comparison.window, counted(result.comparison.runs, "run")
    return (
        f"{counted(result.comparison.whole.jobs, 'job')} from {_moment(window.start)} to "
        f"{_moment(window.end)}, in {runs} under each model, through Slurm {result.release}."
    )


def _setbacks(title: str, setbacks: Sequence[Setback]) -> Iterator[str]:
    for cause, jobs in setbacks:
        yield f"{title} {counted(len(jobs), 'job')} ({first_few(jobs, 5)}): {cause}"


def _of_a_side(name: str, side: Side) -> Iterator[str]:
    yield from _setbacks(
        f"Two days after the end, the {name} model has not started", side.never_started
    )
    if side.preempted:
        yield f"The {name} model preempts {counted(side.preempted, 'job')}."
    for account, day in side.budgets_ran_out.items():
        yield f"Under the {name} model, jobs of {account} first wait for a budget on {day}."


def remarks(result: Result) -> Iterator[str]:
    comparison, old, new = result.comparison, result.comparison.old, result.comparison.new
    real, before, after, change = cells(comparison.use, "{:.0%}".format, ("lower", "higher"))
    yield (
        f"The cluster's use was really {real}. It is {before} of {old.gpus:,} GPUs under the old "
        f"model, and {after} of {new.gpus:,} under the new: {change}."
    )
    yield from _setbacks("The new model refuses", comparison.newly_refused)
    yield from (
        () if comparison.newly_refused else ["The new model refuses no job that the old accepts."]
    )
    yield from _of_a_side("old", old)
    yield from _of_a_side("new", new)
    if not comparison.window.earlier:
        yield "No earlier job is known, so every account starts with no past use."
    for gap, count in result.gaps.items():
        yield f"Not reproduced, for {counted(count, 'job')}: {gap}."


def _rows(result: Result) -> Iterator[tuple[str, Row]]:
    comparison = result.comparison
    for kind, rows in comparison.tables.items():
        # A table of one row would repeat the line for all jobs.
        for row in rows if len(rows) > 1 else ():
            yield (row.name if kind == "size" else f"{kind} {row.name}"), row
    yield comparison.whole.name, comparison.whole


def as_text(result: Result) -> Iterator[str]:
    yield _head(result)
    for field, (title, shown, words) in MEASURES.items():
        rows = [
            (name, f"{row.jobs:,}", *cells(getattr(row, field), shown, words))
            for name, row in _rows(result)
        ]
        yield from table_lines(
            [(title, "Jobs", "Really", "Old model", "New model", "Change"), *rows]
        )
    yield from ("", *map(printable, remarks(result)))


def _measure(measure: Measure) -> Json:
    ranges = {"old": measure.old, "new": measure.new}
    return {**measure._asdict(), **{name: one and one._asdict() for name, one in ranges.items()}}


def _row(row: Row) -> Json:
    return {**row._asdict(), **{field: _measure(getattr(row, field)) for field in MEASURES}}


def _side(side: Side) -> Json:
    lists = {"refused": side.refused, "never_started": side.never_started}
    fields = {name: value for name, value in side._asdict().items() if name != "busy_gpus"}
    return fields | {name: [one._asdict() for one in own] for name, own in lists.items()}


def as_json(result: Result) -> Json:
    comparison = result.comparison
    return {
        "release": result.release,
        "runs": comparison.runs,
        "start": _moment(comparison.window.start),
        "end": _moment(comparison.window.end),
        "step": comparison.window.step,
        "all": _row(comparison.whole),
        **{f"{kind}s": list(map(_row, rows)) for kind, rows in comparison.tables.items()},
        "use": _measure(comparison.use),
        "old": _side(comparison.old),
        "new": _side(comparison.new),
        "newly_refused": [one._asdict() for one in comparison.newly_refused],
        "not_reproduced": {gap.name.lower(): count for gap, count in result.gaps.items()},
    }


def as_page(result: Result) -> str:
    comparison = result.comparison
    series = {
        "real": comparison.really_busy_gpus,
        "old": comparison.old.busy_gpus,
        "new": comparison.new.busy_gpus,
    }
    most = max(1, comparison.old.gpus, comparison.new.gpus, *(max(one) for one in series.values()))
    lines = {
        name: " ".join(
            f"{index * _PLOT_WIDTH / (len(busy) - 1):.1f},{_PLOT_HEIGHT * (1 - gpus / most):.1f}"
            for index, gpus in enumerate(busy)
        )
        for name, busy in series.items()
    }
    return fill(
        "replay.html",
        result=result,
        head=_head(result),
        remarks=list(remarks(result)),
        rows=list(_rows(result)),
        measures=MEASURES,
        cells=cells,
        lines=lines,
        most_gpus=round(most),
        times=(_moment(comparison.window.start), _moment(comparison.window.end)),
    )
