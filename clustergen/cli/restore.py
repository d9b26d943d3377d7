from pathlib import Path
from typing import Annotated

from clustergen.cli.apply import carry_out
from clustergen.cli.options import (
    AcceptAccessLoss,
    AcceptUndo,
    AsJson,
    ClusterPath,
    Yes,
    flag,
    option,
)
from clustergen.cli.results import finish


def restore(
    cluster: ClusterPath = Path(),
    at: Annotated[
        str | None,
        option("TIME", "The time of the backup, as --list shows it. Default: the newest."),
    ] = None,
    folder: Annotated[
        Path | None,
        option(
            "DIR",
            "Read the backup from this folder of this machine. Default: backup.dir on the hosts.",
            "--from",
        ),
    ] = None,
    identity: Annotated[
        Path | None,
        option("FILE", "The private key for an encrypted backup. Default: your SSH key."),
    ] = None,
    list_: Annotated[bool, flag("--list", "Only list the backups.")] = False,
    yes: Yes = False,
    accept_job_loss: Annotated[
        bool,
        flag(
            "--accept-job-loss",
            "Restore even though the backup replaces the present queue and records.",
        ),
    ] = False,
    accept_access_loss: AcceptAccessLoss = False,
    accept_undo: AcceptUndo = False,
    as_json: AsJson = False,
) -> None:
    """Restore the accounting database and slurmctld's state from a backup.

    The present database and state are backed up first. Bare hosts are set up as by `apply`.

    Example: clustergen restore sites/ml --from /mnt/offsite
    """
    from clustergen.model.loader import open_site
    from clustergen.operations.restore import available, choose, decrypted
    from clustergen.planning.consent import Consent
    from clustergen.planning.plan import Options

    site = open_site(cluster)
    found = available(site, folder)
    if list_:
        lines = [f"{one.time}  {one.kind:<9}{one.label}".rstrip() for one in found]
        summary = "\n".join(lines) or "there is no backup"
        finish([], as_json, summary, backups=[one._asdict() for one in found])
    with decrypted(site, choose(site, found, at, folder), identity) as restored:
        consent = Consent(
            accept_job_loss, accept_access_loss, record_loss=accept_job_loss, undoing=accept_undo
        )
        carry_out(site, Options(restored=restored), consent, yes, as_json)
