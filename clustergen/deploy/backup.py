"""`backup`: has the hosts make their backups now, and fetches them."""

import base64
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Refused
from clustergen.fleet.controller import through_failover
from clustergen.fleet.remote import Connection, answers_in, ask, ask_one, failures_in, session
from clustergen.host.agents import backup_copies, backups, second_copy
from clustergen.host.agents.backups import BackupKind
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import host_groups
from clustergen.rendering.saving import writing
from clustergen.services import backup_sender

_SECONDS = 12 * 3600


class Made(NamedTuple):
    host: str
    path: str
    fetched: str | None = None  # on this machine


def fetch(site: Site, made: Made, folder: Path, recipients: Sequence[str]) -> Made:
    """The file is its owner's alone, and has its name only once it is whole."""
    request = call(backup_copies.send, made.path, recipients)
    connection, piece = Connection.to(site.cluster), backup_copies.Piece("")
    with (
        writing(folder),
        tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder) as scratch,
        session(connection, made.host, request, subprocess.DEVNULL) as (_, pieces),
    ):
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("wb") as stream:
            for piece in pieces:
                stream.write(base64.b64decode(piece.text))
        if piece.size != draft.stat().st_size:
            message = f"{made.path} was made, and did not arrive whole"
            raise Refused.of("backup-failed", message, "try again", nodes=[made.host])
        return made._replace(fetched=str(draft.replace(folder / Path(piece.name).name)))


def back_up(site: Site, folder: Path | None) -> tuple[list[Made], list[Finding]]:
    """What one host cannot do does not keep the other from its backup."""
    if folder:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    site = through_failover(site)
    backup, connection = site.cluster.backup, Connection.to(site.cluster)
    groups = host_groups(site)
    kinds = {site.cluster.acting_controller: [BackupKind.STATE]}
    for host in groups["slurm_mariadb"]:
        kinds.setdefault(host, []).append(BackupKind.DATABASE)
    outcomes = ask(connection, {h: call(backups.make_now, kinds[h]) for h in kinds}, _SECONDS)
    files, findings = answers_in(outcomes), failures_in(outcomes)
    made = [Made(host, path) for host in files for path in files[host]]
    if backup.copy_to:
        request = call(backup_copies.copy, backup.copy_to, backup.encrypt_to)
        findings += failures_in(ask(connection, dict.fromkeys(files, request), _SECONDS))
    if senders := [host for host in groups[backup_sender.SERVICE.group] if host in files]:
        request = call(second_copy.send, *backup_sender.settings(site, groups))
        findings += failures_in(ask(connection, dict.fromkeys(senders, request), _SECONDS))
    return [
        fetch(site, one, folder, backup.encrypt_to) if folder else one for one in made
    ], findings


def save_database(site: Site, host: str, database: str) -> None:
    """Raises Refused if it fails, and the change that would lose records then does not begin."""
    cluster = site.cluster
    request = call(backups.save_database, cluster.name, database, cluster.backup.dir)
    ask_one(Connection.to(cluster), host, request, _SECONDS)
