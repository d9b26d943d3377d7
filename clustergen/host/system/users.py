"""Local users' homes, their SSH keys, and the expiry of their accounts."""

from __future__ import annotations

import contextlib
import grp
import hashlib
import os
import pwd
import shutil
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Refused
from clustergen.host.core import atomic
from clustergen.host.core.blocks import marked, without_ours
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.core.text_files import read_file
from clustergen.host.spec import settings
from clustergen.host.spec.replies import Changes

_KEYHOLDERS = STATE / "keyholders.json"
_USERS = STATE / "local-users.json"
# Run as the user, so that no link in a home can lead root to another's file.
# Homes may be shared, so each host writes a draft of its own.
_WRITE = """\
import os, sys, tempfile
folder, name = os.path.split(sys.argv[1])
try:
    os.makedirs(folder, 0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=name + ".", delete=False) as draft:
        try:
            draft.write(sys.stdin.buffer.read())
            draft.flush()
            os.fsync(draft.fileno())
            os.replace(draft.name, sys.argv[1])
        except OSError:
            os.unlink(draft.name)
            raise
    os.fsync(os.open(folder, os.O_RDONLY))
except OSError as problem:
    sys.exit(problem.strerror)
"""


def keys_digest(keys: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(keys).encode()).hexdigest()[:12]


def recorded() -> dict[str, str] | None:
    """The users whom the model has given this host, each with the digest of her SSH keys."""
    record = read_json(_USERS)
    return record and dict(record["declared"])


def able_to_log_in(names: Collection[str]) -> list[str]:
    """Those among them who are local users, and whose account has not expired."""
    rows = (line.split(":") for line in read_file("/etc/shadow").splitlines() if names)
    today = time.time() // 86400
    return [
        row[0]
        for row in rows
        if row[0] in names and not (row[7:] and row[7].isdigit() and int(row[7]) <= today)
    ]


def converge_expiry(
    keys: Mapping[str, Sequence[str]], also_former: Sequence[str], dry_run: bool
) -> Changes:
    """The account of a user who has left the model expires, and works again if she comes back."""
    record = read_json(_USERS) or {"declared": dict.fromkeys(keyholders(), ""), "expired": []}
    former = {*record["declared"], *also_former} - set(keys)
    leaving = able_to_log_in(former) if settings.read().expires_former_users else []
    returning = [name for name in record["expired"] if name in keys and find(name)]
    if not dry_run:
        expired = sorted({*record["expired"], *leaving})
        write_json(_USERS, {**record, "expired": expired})  # first, in case this is interrupted
        for name in (*leaving, *returning):
            output("usermod", "--expiredate", "1" if name in leaving else "", name)
        declared = {name: keys_digest(own) for name, own in keys.items()}
        write_json(_USERS, {"declared": declared, "expired": [n for n in expired if n not in keys]})
    changes = [f"expire the account of {name}" for name in leaving]
    changes += [f"reopen the account of {name}" for name in returning]
    return {"changed": bool(changes), "changes": changes}


def keyholders() -> list[str]:
    """Those who can log in by a key of the model."""
    names: list[str] = read_json(_KEYHOLDERS) or []
    return names


def with_keys(text: str, keys: Sequence[str]) -> str:
    return marked(keys) + without_ours(text)


def _set_keys(user: pwd.struct_passwd, keys: Sequence[str], dry_run: bool) -> bool:
    path = f"{user.pw_dir}/.ssh/authorized_keys"
    read = run("cat", path, user=user.pw_name, timeout=20)
    if "Stale file handle" in read.err:  # another host has just replaced it
        read = run("cat", path, user=user.pw_name, timeout=20)
    wanted = with_keys(read.out, keys)
    if wanted == read.out or dry_run:
        return wanted != read.out
    readable = read.ok or "No such file" in read.err
    command = (sys.executable, "-IS", "-c", _WRITE, path)
    done = run(*command, stdin=wanted, user=user.pw_name) if readable else read
    if not done.ok:
        message = f"{user.pw_name} cannot write {path}: {done.complaint[-150:]}"
        fix = "check the file's owner and mode, and that the user has space left"
        raise Refused.of("command-failed", message, fix)
    return True


def _make_home(user: pwd.struct_passwd) -> None:
    """It has its name only once it is whole and the user's."""
    home = Path(user.pw_dir)
    draft = home.with_name(f".{home.name}.{os.uname().nodename}.draft")
    atomic.make_folders(home.parent)
    shutil.rmtree(draft, ignore_errors=True)
    try:
        shutil.copytree("/etc/skel", draft)
        draft.chmod(0o700)
        atomic.sync_tree(draft)
        for path in (draft, *draft.rglob("*"))[::-1]:  # the user gets in last
            os.lchown(path, user.pw_uid, user.pw_gid)
        atomic.sync(draft)
        draft.rename(home)
        atomic.sync(home.parent)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        if not os.path.lexists(home):  # else the folder is shared, and another host was first
            raise


def find(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        return None


def converge_homes(keys: Mapping[str, Sequence[str]], dry_run: bool) -> Changes:
    """Each of these users gets a home and these keys. All others lose the keys that we gave."""
    changes, holders = [], [name for name in keys if keys[name]]
    if not dry_run:  # first, so that a key from an interrupted run can be withdrawn
        write_json(_KEYHOLDERS, list(dict.fromkeys([*keyholders(), *holders])))
    for name in dict.fromkeys([*keys, *keyholders()]):
        user, own = find(name), keys.get(name, [])
        if user and name in keys and not Path(user.pw_dir).exists():
            changes.append(f"make the home {user.pw_dir}")
            if not dry_run:
                _make_home(user)
        if user and (own or name in keyholders()) and _set_keys(user, own, dry_run):
            changes.append(f"change the SSH keys of {name}")
    if not dry_run:
        write_json(_KEYHOLDERS, holders)
    return {"changed": bool(changes), "changes": changes}


def admins() -> list[str]:
    """Root, the user who has logged in to run this, and the members of sudo and wheel."""
    names = {"root", os.environ.get("SUDO_USER", "root")}
    for group in ("sudo", "wheel"):
        with contextlib.suppress(KeyError):
            names.update(grp.getgrnam(group).gr_mem)
    return sorted(names)
