"""The command line: the only place that prints or exits.

A command imports its work when it runs, so that `--help` and `check` start fast.
"""

import atexit
import gc
import os
import sys
from collections.abc import Iterable
from importlib import import_module

import typer

from clustergen.cli import streams
from clustergen.cli.results import exiting

# In the order of the help. Each command is the function of its name, in the module of its name.
COMMANDS = (
    *("init", "check", "render", "import", "discover", "validate", "status", "why"),
    *("drain", "resume", "reboot", "repair", "history", "plan", "apply", "rollback"),
    *("backup", "restore", "rotate-key", "report", "replay", "guide", "build-slurm", "schema"),
    "lab",
)
_ON_NODES = ("drain", "resume", "reboot", "repair")  # these share the module nodes


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"clustergen {version('clustergen')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def application(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="From one cluster.yaml to a running, validated Slurm GPU cluster.\n\n"
        "Example: clustergen init ml && cd ml && clustergen check",
        callback=_options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        name = "import_" if command == "import" else command.replace("-", "_")
        module = import_module(f"clustergen.cli.{'nodes' if command in _ON_NODES else name}")
        if command == "lab":
            app.add_typer(module.app, name=command)
        else:
            app.command(command)(exiting(getattr(module, name)))
    return app


def main() -> None:
    # A command is short and makes few cycles, so looking for them costs more than it frees.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Or pydantic reads the entry points of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Only the help and the shell's completion need every command's options.
    named = [word for word in sys.argv[1:2] if word in COMMANDS]
    with streams.guarded():
        application(named or COMMANDS)(prog_name="clustergen")
