import enum
import sys
from pathlib import Path
from typing import Annotated

from clustergen.cli.options import AsJson, ClusterPath, flag, option, seconds_of
from clustergen.cli.results import counted, finish, say
from clustergen.findings import BadUsage

_Table = enum.StrEnum("_Table", "accounts users types days idle low_memory many_cpus jobs shares")


def report(
    cluster: ClusterPath = Path(),
    since: Annotated[str, option("TIME", "How far back the report goes.")] = "7d",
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
    seconds = int(min(seconds_of("--since", since), 20 * 365 * 86400))
    usage = collect(open_site(cluster), seconds)
    wanted = table or ("jobs" if csv else None)
    chosen = [one for one in tables(usage) if wanted in (None, one.key)]
    if html:
        save(html, formats.as_page(usage, chosen, top).encode())
    if as_json:
        formats.write_json(usage, chosen, sys.stdout)
    elif csv:
        formats.write_csv(chosen[0], sys.stdout)
        for finding in usage.findings:
            say(str(finding))
    else:
        lines = [f"wrote {html}"] if html else [*formats.as_text(chosen, top), formats.NOTE]
        print("\n".join(lines))
        finish(
            usage.findings, False, f"{counted(len(usage.jobs), 'GPU job')}, {formats.period(usage)}"
        )
