"""The newest backups, encrypted, on a second host of the cluster.

The sender logs in there as root, with a key that can do nothing but hand a file in.
"""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from clustergen.findings import Json, Refused, warning
from clustergen.host.agents import backups
from clustergen.host.agents.backups import BackupKind
from clustergen.host.core import atomic
from clustergen.host.core.programs import environment, run
from clustergen.host.core.text_files import read_file
from clustergen.host.spec import settings
from clustergen.host.system import users

_KEPT = 3  # of each kind
# Only an encrypted file is sent, so a host that poses as the keeper learns nothing.
_SSH_OPTIONS = (
    *("BatchMode=yes", "IdentitiesOnly=yes", "ConnectTimeout=20", "ServerAliveInterval=30"),
    *("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"),
)


def _not_copied(cause: str, fix: str) -> Refused:
    message = f"the backup was made, and no second host has it: {cause}"
    return Refused(warning("backup-not-copied", message, fix))


def _ssh_keys_of(name: str) -> Iterator[str]:
    """Those that age can encrypt to. A key with options is a program's, and is left out."""
    user = pwd.getpwnam(name)
    shown = run("sshd", "-T", "-C", f"user={name},host=localhost,addr=127.0.0.1").out
    files = re.findall(r"(?m)^authorizedkeysfile (.*)", shown) or [".ssh/authorized_keys"]
    for file in files[0].split():
        path = Path(user.pw_dir, file.replace("%h", user.pw_dir).replace("%u", name))
        text = run("cat", str(path), user=name).out or read_file(str(path))
        yield from re.findall(r"(?m)^ssh-(?:ed25519|rsa) \S+", text)


def _hand_in(path: Path, address: str, port: int) -> None:
    options = (f"-o{option}" for option in _SSH_OPTIONS)
    login = ("-F/dev/null", f"-i{settings.BACKUP_SSH_KEY}", f"-p{port}", f"root@{address}")
    with path.open("rb") as stream:
        done = subprocess.run(
            ["ssh", *options, *login, f"{path.name} {path.stat().st_size}"],
            stdin=stream,
            capture_output=True,
            text=True,
            env=environment(),
        )
    if done.returncode:
        fix = (
            f"let root log in to {address} by key (forced commands suffice), or set backup.copy_to"
        )
        raise _not_copied(" ".join(done.stderr.split())[-300:], fix)


def send(address: str, port: int, recipients: Sequence[str], admins: Sequence[str]) -> Json:
    """Without `recipients`, whoever can log in here as an admin can open the copies."""
    site = settings.read()
    names = (name for name in {*admins, *users.admins()} if users.find(name))
    recipients = recipients or sorted({key for name in names for key in _ssh_keys_of(name)})
    if not recipients:
        cause = "no admin has an Ed25519 or RSA key here, to which the copy could be encrypted"
        raise _not_copied(cause, "set backup.encrypt_to")
    found = backups.among(backups.listing(site.backup_dir), site.cluster)
    newest = {backup.kind: backup.file for backup in found if not backup.label}
    for name in newest.values():
        with tempfile.TemporaryDirectory(prefix=".encrypting-", dir=site.backup_dir) as scratch:
            sealed, source = Path(scratch, f"{name}.age"), f"{site.backup_dir}/{name}"
            options = ("--recipients-file=-", f"--output={sealed}", source)
            done = run("age", *options, stdin="\n".join(recipients), timeout=backups.HOURS)
            if not done.ok:
                raise _not_copied(done.complaint, "check backup.encrypt_to, and the disk's room")
            _hand_in(sealed, address, port)
    return {"copied": list(newest.values())}


def kept() -> list[backups.Backup]:
    """On the keeper. Their files end in .age, which these names leave out."""
    names = [path.stem for path in Path(settings.BACKUP_COPIES).glob("*.gz.age")]
    return backups.among(names, settings.read().cluster)


def keep() -> Json:
    """The forced command of a sender's key. The request is a backup's name and its size."""
    folder, asked = Path(settings.BACKUP_COPIES), os.environ.get("SSH_ORIGINAL_COMMAND", "")
    request = re.fullmatch(r"([\w.-]+)\.age (\d+)", asked)
    if not (request and backups.among([request[1]], settings.read().cluster)):
        sys.exit("this key can only hand in a backup of this cluster")
    atomic.make_folders(folder, 0o700)
    if int(request[2]) > shutil.disk_usage(folder).free / 2:
        sys.exit(f"the copy would take over half of the room that is left in {folder}")
    with tempfile.TemporaryDirectory(prefix=".arriving-", dir=folder) as scratch:
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer, stream)
        if draft.stat().st_size != int(request[2]):
            sys.exit("the copy did not arrive whole")
        atomic.sync(draft)
        draft.replace(folder / f"{request[1]}.age")
    atomic.sync(folder)
    for kind in (BackupKind.STATE, BackupKind.DATABASE):
        for old in [backup for backup in kept() if backup.kind == kind][:-_KEPT]:
            (folder / f"{old.file}.age").unlink()
    return {}
