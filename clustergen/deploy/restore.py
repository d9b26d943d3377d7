"""Finds the backups, and chooses those that `restore` brings back."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import BadUsage, Place, Refused, error
from clustergen.fleet.remote import Connection, ask_one
from clustergen.host.core.programs import run
from clustergen.host.services import backups
from clustergen.host.services.backups import DATABASE, STATE, Backup
from clustergen.model.loader import Site
from clustergen.planning.plan import Restored
from clustergen.rendering.roles.table import host_groups


def _backup_hosts(site: Site) -> dict[str, str]:
    groups = host_groups(site)
    hosts = {STATE: groups["slurm_primary"], DATABASE: groups["slurm_mariadb"]}
    return {kind: names[0] for kind, names in hosts.items() if names}


def available(site: Site, folder: Path | None) -> list[Backup]:
    """In a folder of this machine, or else in backup.dir on the hosts. Oldest first."""
    cluster = site.cluster
    if folder and not folder.is_dir():
        fix = "name the folder that holds the .gz files"
        raise BadUsage(error("unreadable-file", "this is not a folder", fix, Place(str(folder))))

    def names(host: str) -> list[str]:
        request = {"folder": cluster.backup.dir}
        if folder:
            return list({path.name.removesuffix(".age") for path in folder.glob("*.gz*")})
        return list(ask_one(Connection.to(cluster), host, "backups", request)["names"])

    return sorted(
        backup
        for kind, host in _backup_hosts(site).items()
        for backup in backups.among(names(host), cluster.name)
        if backup.kind == kind
    )


def choose(
    site: Site, found: list[Backup], at: str | None, folder: Path | None
) -> tuple[Restored, ...]:
    """Of each kind the newest, or the newest that is not after `at`."""
    if at and at not in {backup.time for backup in found}:
        message = f"there is no backup of {at[:40]}"
        raise BadUsage(error("no-such-backup", message, "see `clustergen restore --list`"))
    # What a restore set aside is what the admin wanted rid of, unless it is asked for by its time.
    fitting = [b for b in found if (b.time <= at if at else b.label != "before-restore")]
    newest, chosen = {backup.kind: backup for backup in fitting}, []
    for kind, host in _backup_hosts(site).items():
        if kind not in newest:
            where = folder or f"{site.cluster.backup.dir} on {host}"
            message = (
                f"{where} has no backup of {site.cluster.name}'s {kind}{' by then' * bool(at)}"
            )
            fix = "name a later time, or a folder of this machine with --from"
            raise Refused(error("no-such-backup", message, fix))
        source = str(folder.absolute() / newest[kind].file) if folder else None
        chosen.append(
            Restored(kind, host, f"{site.cluster.backup.dir}/{newest[kind].file}", source)
        )
    return tuple(chosen)


@contextlib.contextmanager
def decrypted(
    chosen: tuple[Restored, ...], identity: Path | None
) -> Iterator[tuple[Restored, ...]]:
    """Those that were copied away encrypted are opened on this machine, so the key stays here."""
    with tempfile.TemporaryDirectory(prefix="clustergen-") as scratch:
        yield tuple(
            _opened(one, Path(one.source), identity, Path(scratch))
            if one.source and not Path(one.source).exists()
            else one
            for one in chosen
        )


def _opened(one: Restored, source: Path, identity: Path | None, folder: Path) -> Restored:
    place, plain = Place(f"{source}.age"), folder / source.name
    if not identity:
        fix = "pass the private key of backup.encrypt_to with --identity"
        raise BadUsage(error("backup-encrypted", "this backup is encrypted", fix, place))
    options = ("--decrypt", f"--identity={identity}", f"--output={plain}")
    done = run("age", *options, f"{source}.age", timeout=12 * 3600)
    if not done.ok:
        fix = "install age on this machine" if done.status == 127 else "check --identity"
        raise Refused(error("backup-encrypted", f"cannot decrypt it: {done.complaint}", fix, place))
    return one._replace(source=str(plain))
