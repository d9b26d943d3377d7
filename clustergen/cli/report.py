import calendar
import datetime
import enum
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from clustergen.cli.options import AsJson, ClusterPath, flag, option, seconds_of
from clustergen.cli.results import finish, say
from clustergen.findings import BadUsage, counted

if TYPE_CHECKING:
    from clustergen.host.slurm.job_records import Period

_Table = enum.StrEnum(
    "_Table",
    "accounts rollup budgets charges users types days idle low_memory many_cpus jobs shares",
)


def _day(name: str, text: str) -> datetime.date:
    try:
        return datetime.datetime.strptime(text, "%Y-%m" if name == "--month" else "%Y-%m-%d").date()
    except ValueError:
        what, example = ("month", "2026-12") if name == "--month" else ("date", "2026-12-31")
        raise BadUsage.of(
            "bad-usage", f"{name} {text!r} is not a {what}", f"write it like {example}"
        ) from None


def period_of(since: str | None, until: str | None, month: str | None) -> "Period":
    from clustergen.host.slurm.job_records import Period

    if month is not None:
        if since or until:
            message = "--month cannot be combined with --since or --until"
            raise BadUsage.of("bad-usage", message, "use either the month or the dates")
        first = _day("--month", month)
        days = calendar.monthrange(first.year, first.month)[1]
        return Period(str(first), str(first.replace(day=days)))
    last = None if until is None else str(_day("--until", until))
    if not re.fullmatch(r"[0-9]+([-/.][0-9]+){2}|[0-9]{4}-[0-9]{2}", since or ""):
        return Period(int(min(seconds_of("--since", since or "7d"), 20 * 365 * 86400)), last)
    first_day = str(_day("--since", since or ""))
    if last and last < first_day:
        raise BadUsage.of("bad-usage", "--until is before --since", "swap the two dates")
    return Period(first_day, last)


def report(
    cluster: ClusterPath = Path(),
    since: Annotated[
        str | None,
        option("TIME", "The first day, as 2026-12-01, or a time to go back. Default: 7d."),
    ] = None,
    until: Annotated[str | None, option("DATE", "The last day. Default: until now.")] = None,
    month: Annotated[str | None, option("YYYY-MM", "Report on this month.")] = None,
    account: Annotated[str | None, option("NAME", "Only this account, and those below it.")] = None,
    table: Annotated[
        _Table | None, option("NAME", f"Show only this table: {', '.join(_Table)}.")
    ] = None,
    top: Annotated[
        int, option("ROWS", "How many rows of each table to show, in text and in --html.", min=1)
    ] = 15,
    csv: Annotated[
        bool,
        flag("--csv", "Print all rows of one table as CSV: jobs, unless --table names another."),
    ] = False,
    html: Annotated[
        Path | None, option("FILE", "Write the report as one self-contained HTML page.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show GPU-hours allocated against used, and the jobs that waste them.

    Example: clustergen report sites/ml --since 30d --html gpus.html
    """
    from clustergen.model.loader import open_site
    from clustergen.rendering.saving import save
    from clustergen.reports import formats
    from clustergen.reports.collect import collect
    from clustergen.reports.tables import tables

    if csv and as_json:
        raise BadUsage.of(
            "bad-usage", "--csv and --json cannot be combined", "use only one of them"
        )
    period = period_of(since, until, month)
    usage = collect(open_site(cluster), period, account and account.lower())
    wanted = table or ("jobs" if csv else None)
    chosen = [one for one in tables(usage) if wanted in (None, one.key)]
    for_people = [one for one in chosen if wanted or not one.adds_nothing]
    if html:
        save(html, formats.as_page(usage, for_people, top).encode())
    if as_json:
        formats.write_json(usage, chosen, sys.stdout)
    elif csv:
        formats.write_csv(chosen[0], sys.stdout)
        for finding in usage.findings:
            say(str(finding))
    else:
        lines = [f"wrote {html}"] if html else [*formats.as_text(for_people, top), formats.NOTE]
        print("\n".join(lines))
        finish(
            usage.findings, False, f"{counted(len(usage.jobs), 'GPU job')}, {formats.period(usage)}"
        )
