from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.options import SYSTEM_NAMES, AsJson, option
from clustergen.cli.results import finish, progress_bar, say


def _in_tenths() -> Callable[[int, int], None]:
    """For a log, where a progress bar has no place."""
    told = {0}

    def tell(done: int, total: int) -> None:
        if (tenth := 10 * done // total) not in told:
            told.add(tenth)
            say(f"     {done} of about {total} files are compiled")

    return tell


def build_slurm(
    output: Annotated[Path, option("DIR", "Where to put the repository.", "--output", "-o")],
    cluster: Annotated[
        Path | None,
        typer.Argument(metavar="[CLUSTER]", readable=False, help="A cluster.yaml, or its folder."),
    ] = None,
    source: Annotated[
        Path | None,
        option(
            "TARBALL",
            "Default: download the latest version of the model's release.",
            readable=False,
        ),
    ] = None,
    system: Annotated[
        str | None, option("NAME", f"{SYSTEM_NAMES} Default: ask the controller.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Build SchedMD's source into a signed repository, from which `apply` installs Slurm.

    With both --source and --system, it needs no model.

    Example: clustergen build-slurm --system ubuntu-22.04 -o slurm-packages
    """
    from clustergen.build import repository
    from clustergen.build.clean_root import Watcher
    from clustergen.build.source import fetch
    from clustergen.model.loader import load
    from clustergen.sysroot import bootstrap, systems

    named = systems.named(system) if system else None
    if named and source and not cluster and not Path("cluster.yaml").exists():
        chosen, release = named, None
    else:
        model = load(cluster or Path())
        chosen, release = named or repository.system_of_the_hosts(model), model.slurm.version
    if not source:
        repository.require_root()
        bootstrap.require(chosen, with_cuda=True)
        source = fetch(str(release), say)
    with progress_bar("compiling") as bar:
        watcher = Watcher(say, bar or _in_tenths())
        build, compiled = repository.make(source, chosen, release, output, watcher)
    what = f"Slurm {build.version} for {chosen.title}"
    summary = f"built {what} in {output}" if compiled else f"{what} was built before: see {output}"
    summary += "\nTo install it, put this into cluster.yaml and run `clustergen apply`:"
    summary += f"\npackages:\n  slurm: schedmd\n  folder: {output.absolute()}"
    about = {"version": build.version, "system": build.system, "files": list(build.files)}
    finish([], as_json, summary, compiled=compiled, **about)
