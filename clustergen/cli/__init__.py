"""The command line: the only place that prints or exits.

A command imports its work when it runs, so that `--help` and `check` start fast.
"""

import atexit
import gc
import os
from collections.abc import Callable

import typer

from clustergen.cli import (
    apply,
    backup,
    build_slurm,
    check,
    discover,
    guide,
    history,
    import_,
    init,
    lab,
    nodes,
    plan,
    render,
    replay,
    report,
    restore,
    rollback,
    rotate_key,
    schema,
    status,
    streams,
    validate,
    why,
)
from clustergen.cli.results import exiting

app = typer.Typer(
    help="From one cluster.yaml to a running, validated Slurm GPU cluster.\n\n"
    "Example: clustergen init ml && cd ml && clustergen check",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    init.init,
    check.check,
    render.render,
    import_.import_,
    discover.discover,
    validate.validate,
    status.status,
    why.why,
    nodes.drain,
    nodes.resume,
    nodes.reboot,
    nodes.repair,
    history.history,
    plan.plan,
    apply.apply,
    rollback.rollback,
    backup.backup,
    restore.restore,
    rotate_key.rotate_key,
    report.report,
    replay.replay,
    guide.guide,
    build_slurm.build_slurm,
    schema.schema,
)
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_").replace("_", "-"))(exiting(command))
app.add_typer(lab.app, name="lab")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"clustergen {version('clustergen')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    # A command is short and makes few cycles, so looking for them costs more than it frees.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Or pydantic reads the entry points of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    with streams.guarded():
        app(prog_name="clustergen")
