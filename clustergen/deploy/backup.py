"""`backup`: has the hosts make their backups now, and fetches them."""

import base64
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Finding, Json, Refused, error
from clustergen.fleet.controller import through_failover
from clustergen.fleet.remote import Connection, Reply, ask, session
from clustergen.host.services.backups import DATABASE, STATE
from clustergen.model.loader import Site
from clustergen.rendering.roles.table import host_groups
from clustergen.rendering.saving import writing
from clustergen.validation import site_services

_SECONDS = 12 * 3600


class Made(NamedTuple):
    host: str
    path: str
    fetched: str | None = None  # on this machine


def fetch(site: Site, made: Made, folder: Path, recipients: Sequence[str]) -> Made:
    """The file is its owner's alone, and has its name only once it is whole."""
    request = {"path": made.path, "recipients": recipients}
    connection, reply = Connection.to(site.cluster), Json()
    with (
        writing(folder),
        tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder) as scratch,
        session(connection, made.host, "send-backup", request, subprocess.DEVNULL) as process,
    ):
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("wb") as stream:
            for line in process.stdout or ():
                if line.endswith(b'"]\n'):  # a login script may print before the first
                    stream.write(base64.b64decode(line[line.rindex(b'["') + 2 : -3]))
                elif b'{"' in line and line.endswith(b"}\n"):
                    reply = json.loads(line[line.index(b'{"') :])
        if "findings" in reply:
            raise Refused(*map(Finding.from_json, reply["findings"]))
        if reply.get("size") != draft.stat().st_size:
            message = f"{made.path} was made, and did not arrive whole"
            raise Refused(error("backup-failed", message, "try again", nodes=[made.host]))
        return made._replace(fetched=str(draft.replace(folder / Path(reply["name"]).name)))


def back_up(site: Site, folder: Path | None) -> tuple[list[Made], list[Finding]]:
    """What one host cannot do does not keep the other from its backup."""
    if folder:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    site = through_failover(site)
    backup, connection = site.cluster.backup, Connection.to(site.cluster)
    groups = host_groups(site)
    kinds = {site.cluster.acting_controller: [STATE]}
    for host in groups["slurm_mariadb"]:
        kinds.setdefault(host, []).append(DATABASE)
    outcomes = ask(connection, "backup-now", {h: {"kinds": k} for h, k in kinds.items()}, _SECONDS)
    replies = {host: one.data for host, one in outcomes.items() if isinstance(one, Reply)}
    made = [Made(host, path) for host, reply in replies.items() for path in reply["files"]]
    failures = list(outcomes.values())
    if backup.copy_to:
        request = {"to": backup.copy_to, "recipients": backup.encrypt_to}
        failures += ask(
            connection, "copy-backups", dict.fromkeys(replies, request), _SECONDS
        ).values()
    if senders := [host for host in groups["slurm_backup_senders"] if host in replies]:
        request = site_services.arguments(site, groups, "backup_sender")
        failures += ask(
            connection, "second-copy", dict.fromkeys(senders, request), _SECONDS
        ).values()
    findings = [one for one in failures if isinstance(one, Finding)]
    return [
        fetch(site, one, folder, backup.encrypt_to) if folder else one for one in made
    ], findings


def save_database(site: Site, host: str, database: str) -> None:
    """Raises Refused if it fails, and the change that would lose records then does not begin."""
    cluster = site.cluster
    request = {"cluster": cluster.name, "database": database, "folder": cluster.backup.dir}
    outcome = ask(Connection.to(cluster), "save-database", {host: request}, _SECONDS)[host]
    if isinstance(outcome, Finding):
        raise Refused(outcome)
