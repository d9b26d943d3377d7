"""Finds the backups, and chooses those that `restore` brings back."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from clustergen.deploy.backup import Made, fetch
from clustergen.findings import BadUsage, Place, Refused
from clustergen.fleet.connection import config_file
from clustergen.fleet.remote import Connection, ask_one
from clustergen.host.agents import backups, second_copy
from clustergen.host.agents.backups import Backup, BackupKind
from clustergen.host.core.programs import run
from clustergen.host.spec.settings import BACKUP_COPIES
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.planning.plan import Restored
from clustergen.rendering.roles.table import host_groups
from clustergen.services import backup_keeper


def _backup_hosts(site: Site) -> dict[BackupKind, str]:
    groups = host_groups(site)
    hosts = {
        BackupKind.STATE: groups["slurm_primary"],
        BackupKind.DATABASE: groups["slurm_mariadb"],
    }
    return {kind: names[0] for kind, names in hosts.items() if names}


def _own_backups(site: Site, host: str) -> list[Backup]:
    names = ask_one(
        Connection.to(site.cluster), host, call(backups.listing, site.cluster.backup.dir)
    )
    return backups.among(names, site.cluster.name)


def _second_copies(site: Site) -> list[Backup]:
    """A keeper that does not answer must not keep the hosts' own backups from being restored."""
    with contextlib.suppress(Refused):
        for keeper in host_groups(site)[backup_keeper.SERVICE.group]:
            copies = ask_one(Connection.to(site.cluster), keeper, call(second_copy.kept))
            return [copy._replace(file=f"{keeper}:{copy.file}") for copy in copies]
    return []


def available(site: Site, folder: Path | None) -> list[Backup]:
    """In a folder of this machine, or else on the hosts. Oldest first.

    The file of a backup that only the second host still has is named as host:file.
    """
    cluster, hosts = site.cluster, _backup_hosts(site)
    if folder and not folder.is_dir():
        fix = "name the folder that holds the .gz files"
        raise BadUsage.of("unreadable-file", "this is not a folder", fix, Place(str(folder)))
    if folder:
        names = {path.name.removesuffix(".age") for path in folder.glob("*.gz*")}
        return [one for one in backups.among(list(names), cluster.name) if one.kind in hosts]
    own = [
        backup
        for kind, host in hosts.items()
        for backup in _own_backups(site, host)
        if backup.kind == kind
    ]
    copies = (copy for copy in _second_copies(site) if copy.kind in hosts)
    return sorted({one[:3]: one for one in (*copies, *own)}.values())


def choose(
    site: Site, found: list[Backup], at: str | None, folder: Path | None
) -> tuple[Restored, ...]:
    """Of each kind the newest, or the newest that is not after `at`."""
    if at and at not in {backup.time for backup in found}:
        message = f"there is no backup of {at[:40]}"
        raise BadUsage.of("no-such-backup", message, "see `clustergen restore --list`")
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
            raise Refused.of("no-such-backup", message, fix)
        keeper, _, file = newest[kind].file.rpartition(":")
        source = str(folder.absolute() / file) if folder else None
        source = f"{keeper}:{BACKUP_COPIES}/{file}.age" if keeper else source
        chosen.append(Restored(kind, host, f"{site.cluster.backup.dir}/{file}", source))
    return tuple(chosen)


@contextlib.contextmanager
def decrypted(
    site: Site, chosen: tuple[Restored, ...], identity: Path | None
) -> Iterator[tuple[Restored, ...]]:
    """Those that were copied away encrypted are opened on this machine, so the key stays here."""
    with tempfile.TemporaryDirectory(prefix="clustergen-") as scratch:
        yield tuple(_at_hand(site, one, identity, Path(scratch)) for one in chosen)


def _own_ssh_keys(site: Site) -> list[Path]:
    """Those that ssh would offer the controller, and that are of a kind that age reads."""
    with config_file(Connection.to(site.cluster)) as config:
        shown = run("ssh", "-F", str(config), "-G", site.cluster.acting_controller).out
    paths = (Path(path).expanduser() for path in re.findall(r"(?m)^identityfile (.*)", shown))
    return [p for p in paths if p.exists() and not re.search("dsa|_sk$", p.name)]


def _at_hand(site: Site, one: Restored, identity: Path | None, folder: Path) -> Restored:
    if not one.source or Path(one.source).exists():
        return one
    sealed, plain = f"{one.source}.age", folder / Path(one.path).name
    if not one.source.startswith("/"):
        keeper, _, path = one.source.partition(":")
        sealed = str(fetch(site, Made(keeper, path), folder, recipients=()).fetched)
    place = Place(f"{one.source.removesuffix('.age')}.age")
    own = [] if site.cluster.backup.encrypt_to else _own_ssh_keys(site)
    if not (identities := [identity] if identity else own):
        fix = "pass --identity with the private key of backup.encrypt_to, or else of an admin's SSH"
        raise BadUsage.of("backup-encrypted", "this backup is encrypted", fix, place)
    options = ("--decrypt", *(f"--identity={path}" for path in identities), f"--output={plain}")
    done = run("age", *options, sealed, timeout=12 * 3600)
    if not done.ok:
        fix = "install age on this machine" if done.status == 127 else "check --identity"
        raise Refused.of("backup-encrypted", f"cannot decrypt it: {done.complaint}", fix, place)
    return one._replace(source=str(plain))
