"""The way into a lab: its keys, its ssh_config, and requests to its init."""

import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from clustergen.findings import BadUsage, Json, Place, Refused
from clustergen.lab import registry
from clustergen.rendering.saving import save, writing


def send(connection: socket.socket, folder: Path, request: Json) -> Json:
    connection.connect(str(registry.socket_of(folder)))
    connection.sendall(json.dumps(request).encode() + b"\n")
    reply: Json = json.loads(connection.makefile().readline() or "{}")
    if "error" in reply:
        fix = "fix the cause that is named here, and run the command again"
        raise Refused.of("lab-failed", reply["error"], fix)
    return reply


def ask_init(folder: Path, request: Json) -> Json:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            return send(connection, folder, request)
        except OSError as problem:
            message = f"no lab is up in this folder, or it is another user's ({problem.strerror})"
            fix = "start one with `clustergen lab up`, as root"
            raise BadUsage.of("lab-not-up", message, fix, Place(str(folder))) from None


def _make_key(path: Path) -> None:
    """The private key is saved last, because a pair counts as made once that exists."""
    with writing(path), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", "key"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if done.returncode:
            message = f"ssh-keygen ended with status {done.returncode}: {done.stderr.strip()}"
            fix = "check that the disk has space, and run `lab up` again"
            raise Refused.of("lab-failed", message, fix, Place(str(path)))
        save(path.with_suffix(".pub"), Path(scratch, "key.pub").read_bytes())
        save(path, Path(scratch, "key").read_bytes(), 0o600)


def write_access(folder: Path, port: int) -> Json:
    """Returns the model's ssh settings. Every name goes to the lab, so none reaches a real host."""
    keys = folder / "keys"
    keys.mkdir(mode=0o700, exist_ok=True)
    for name in ("id", "host_key"):
        if not (keys / name).exists():
            _make_key(keys / name)
    save(keys / "known_hosts", b"* " + (keys / "host_key.pub").read_bytes())
    entry_socket = [
        sys.executable,
        "-IS",
        str(Path(__file__).with_name("ssh_proxy.py")),
        str(registry.socket_of(folder)),
    ]
    lines = [
        f"ProxyCommand {shlex.join(entry_socket)}",
        "ProxyUseFdpass yes",
        f"Port {port}",
        "User root",
    ]
    lines += [
        f'IdentityFile "{keys}/id"',
        "IdentitiesOnly yes",
        f'UserKnownHostsFile "{keys}/known_hosts"',
    ]
    # The default exchange costs a tenth of a second, on cores that all the hosts share.
    lines += ["KexAlgorithms curve25519-sha256", "LogLevel ERROR"]
    lines = [line.replace("%", "%%") for line in lines]
    lines[0] += " %h %p"
    save(folder / "ssh_config", os.fsencode("".join(f"{line}\n" for line in lines)))
    return {"config": "ssh_config"}


def require_host(folder: Path, host: str) -> None:
    if host not in (known := ask_init(folder, {})["addresses"]):
        raise BadUsage.of(
            "unknown-node", f"{host} is not in the lab", f"name one of {', '.join(known)}"
        )


def ssh_command(folder: Path, host: str, user: str = "root") -> list[str]:
    require_host(folder, host)
    return ["ssh", "-F", str(folder / "ssh_config"), "-l", user, host]
