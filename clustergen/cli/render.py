from pathlib import Path
from typing import Annotated

from clustergen.cli.options import AsJson, ClusterPath, flag, option
from clustergen.cli.results import finish


def render(
    output: Annotated[Path, option("DIR", "The folder to write into.", "--output", "-o")],
    cluster: ClusterPath = Path(),
    force: Annotated[
        bool,
        flag(
            "--force", "Also overwrite files that render did not write, or that were edited since."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write Slurm's files, with an inventory, playbooks and roles that deploy them.

    Example: clustergen render -o build && cd build && ansible-playbook site.yml
    """
    from clustergen.model.loader import open_site
    from clustergen.rendering.folder import write_folder
    from clustergen.rendering.slurm_files import SLURM_FILES

    site = open_site(cluster)
    files = write_folder(site, output, force)
    main = ", ".join(name for name in (*SLURM_FILES, "slurmdbd.conf") if name in files)
    summary = f"wrote {main}, inventory.yml and the playbooks to {output}"
    finish(site.findings, as_json, summary, files=files)
