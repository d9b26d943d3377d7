from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.options import AsJson, SlurmVersion, flag, option
from clustergen.cli.results import finish
from clustergen.findings import BadUsage, Place, Refused


def import_(
    slurm_conf: Annotated[
        Path,
        typer.Argument(
            metavar="SLURM_CONF", readable=False, help="With the other files beside it."
        ),
    ],
    output: Annotated[Path, option("FILE", "The cluster.yaml to write.", "--output", "-o")],
    slurm_version: SlurmVersion = None,
    accounts: Annotated[
        Path | None, option("DUMP", "Take the accounts from this file, written by `sacctmgr dump`.")
    ] = None,
    live_accounts: Annotated[
        bool, flag("--live-accounts", "Take the accounts from sacctmgr on this machine.")
    ] = False,
    force: Annotated[bool, flag("--force", "Replace FILE if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Convert an existing cluster's Slurm files into an equivalent cluster.yaml.

    Example: clustergen import /etc/slurm/slurm.conf --live-accounts -o cluster.yaml
    """
    from clustergen.importer.conversion import convert
    from clustergen.rendering.saving import save

    if accounts and live_accounts:
        raise BadUsage.of(
            "bad-usage", "--accounts and --live-accounts were both given", "use only one of them"
        )
    output = output / "cluster.yaml" if output.is_dir() else output
    if output.exists() and not force:
        raise Refused.of(
            "would-overwrite",
            "this file exists",
            "choose another, or pass --force",
            Place(str(output)),
        )
    source = slurm_conf / "slurm.conf" if slurm_conf.is_dir() else slurm_conf
    imported = convert(source, slurm_version, accounts, live_accounts)
    output.parent.mkdir(parents=True, exist_ok=True)
    save(output, imported.text.encode())
    summary = f"wrote {output}, for Slurm {imported.release}"
    finish(imported.notes, as_json, summary, file=str(output), release=imported.release)
