"""Results to stdout, progress to stderr, and every failure as a finding."""

import contextlib
import functools
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, ParamSpec

import typer

from clustergen.findings import BadUsage, Finding, Place, Refused, Severity, counted, has_errors

_Arguments = ParamSpec("_Arguments")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _print(findings: Sequence[Finding], as_json: bool, summary: str, **more: object) -> None:
    if as_json:
        print(json.dumps({"findings": [finding.to_json() for finding in findings], **more}))
        return
    for finding in findings:
        print(finding)
    errors = sum(finding.severity == Severity.ERROR for finding in findings)
    tally = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
    print(f"{summary}: {tally}" if summary and findings else summary or tally)


def finish(
    findings: Sequence[Finding], as_json: bool, summary: str, status: int = 0, /, **more: object
) -> NoReturn:
    _print(findings, as_json, summary, **more)
    raise typer.Exit(1 if has_errors(findings) else status)


def _as_refusal(problem: Exception) -> Refused:
    if isinstance(problem, Refused):
        return problem
    if isinstance(problem, OSError):
        from clustergen.rendering.saving import fix_for

        place = Place(str(problem.filename)) if problem.filename else None
        fix = f"{fix_for(problem)}, then run the command again"
        return Refused.of("system-error", problem.strerror or str(problem), fix, place)
    message = f"clustergen failed: {type(problem).__name__}: {problem}"
    return Refused.of("internal-error", message, "report it; CLUSTERGEN_DEBUG=1 shows where")


def exiting(command: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Turns what a command raises into findings and an exit status."""

    @functools.wraps(command)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except Exception as problem:
            if os.environ.get("CLUSTERGEN_DEBUG"):
                raise
            refusal = _as_refusal(problem)
            _print(refusal.findings, bool(kwargs.get("as_json")), "")
            raise typer.Exit(2 if isinstance(refusal, BadUsage) else 1) from None

    return guarded


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """Only on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    columns = (title, BarColumn(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
