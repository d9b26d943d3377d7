"""The report's tables as text, CSV, JSON and a page. A job's name stays text in each."""

import csv
import itertools
import json
import re
import time
from collections.abc import Iterator, Sequence
from typing import TextIO

from clustergen.findings import printable
from clustergen.reports import tables as model
from clustergen.reports.collect import Usage
from clustergen.reports.jinja import fill
from clustergen.reports.tables import Column, Table
from clustergen.reports.totals import Cell

NOTE = (
    "Utilisation reads 100% as soon as any kernel runs. SM occupancy says more, and is not "
    "available before Hopper or on shared GPUs. Hours without samples are unknown, not idle."
)
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-+=@])")
_ROWS_AT_ONCE = 1000
_LONGEST = 32  # of a text in the terminal


def shown(cell: Cell, column: Column) -> str:
    if cell is None:
        is_blank = column.key == "band" or column.kind == "seconds"
        return "" if is_blank else "n/a" if column.key == "sm_occupancy" else "unknown"
    if isinstance(cell, str):
        return printable(cell)
    if column.kind == "seconds":
        return f"{cell // 3600:.0f}:{cell // 60 % 60:02.0f}:{cell % 60:02.0f}"
    if column.kind in ("money", "rate"):
        return f"{cell:,.2f}" if column.kind == "money" else f"{cell:,g}"
    if column.kind == "hours":
        return f"{cell:,.0f}" if cell >= 100 or not cell else f"{cell:.{1 if cell >= 1 else 3}f}"
    return f"{cell:.0%}" if column.kind == "ratio" else f"{round(cell, 2):,g}"


def period(usage: Usage) -> str:
    start, end = (
        time.strftime("%Y-%m-%d %H:%M", time.localtime(t)) for t in (usage.start, usage.end)
    )
    return f"{start} to {end}" + (f", account {usage.account}" if usage.account else "")


def as_text(tables: Sequence[Table], top: int) -> Iterator[str]:
    from rich import console, text  # slow to import, and only this needs them
    from rich import table as rich_table

    screen = console.Console(width=10_000, color_system=None)
    for table in tables:
        grid = rich_table.Table(box=None, padding=(0, 0, 0, 2))
        for column in table.columns:
            side: console.JustifyMethod = "left" if column.kind == "text" else "right"
            grid.add_column(column.title, justify=side, max_width=_LONGEST, no_wrap=True)
        for row in itertools.islice(table.rows(), top):
            grid.add_row(*map(text.Text, map(shown, row, table.columns)))
        with screen.capture() as printed:
            screen.print(grid if table.size else "", end="")
        yield table.title + ("" if table.size else ": none")
        yield from map(str.rstrip, printed.get().splitlines())
        yield f"  and {table.size - top:,} more\n" if table.size > top else ""


def _rounded(cell: Cell) -> Cell:
    return round(cell, 6) if isinstance(cell, float) else cell


def _for_a_spreadsheet(cell: Cell) -> Cell:
    """It would run a cell that starts so, even after spaces, and may split one at a semicolon."""
    if isinstance(cell, str):
        return _FORMULA.sub(r"\1'", cell)
    return _rounded(cell)


def write_csv(table: Table, stream: TextIO) -> None:
    """An empty cell is unknown."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(column.key for column in table.columns)
    writer.writerows(map(_for_a_spreadsheet, row) for row in table.rows())


def write_json(usage: Usage, tables: Sequence[Table], stream: TextIO) -> None:
    """In batches of rows, because all the jobs at once may not fit into memory."""
    totals = zip(
        (c.key for c in model.USE), map(_rounded, usage.jobs.totals.overall().cells()), strict=True
    )
    head = {"findings": [finding.to_json() for finding in usage.findings], "cluster": usage.cluster}
    stream.write(
        json.dumps(
            {**head, "start": int(usage.start), "end": int(usage.end), "total": dict(totals)}
        )[:-1]
    )
    for table in tables:
        keys = [column.key for column in table.columns]
        stream.write(f', "{table.key}": [')
        rows = (dict(zip(keys, map(_rounded, row), strict=True)) for row in table.rows())
        separator = ""
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            stream.write(separator + json.dumps(batch)[1:-1])
            separator = ", "
        stream.write("]")
    stream.write("}\n")


def as_page(usage: Usage, tables: Sequence[Table], top: int) -> str:
    def values(table: Table) -> list[dict[str, Cell]]:
        keys = [column.key for column in table.columns]
        return [dict(zip(keys, row, strict=True)) for row in itertools.islice(table.rows(), top)]

    return fill(
        "report.html",
        usage=usage,
        period=period(usage),
        total=list(zip(model.USE[:6], usage.jobs.totals.overall().cells(), strict=False)),
        tables=[(table, values(table)) for table in tables],
        shown=shown,
        note=NOTE,
    )
