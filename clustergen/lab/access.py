"""The way into a lab: its keys, its ssh_config, and requests to its keeper."""

import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

from clustergen.findings import BadUsage, Json, Place, Refused, error
from clustergen.lab import registry


def send(connection: socket.socket, folder: Path, request: Json) -> Json:
    connection.connect(str(registry.door_of(folder)))
    connection.sendall(json.dumps(request).encode() + b"\n")
    reply: Json = json.loads(connection.makefile().readline() or "{}")
    if "error" in reply:
        raise Refused(error("lab-failed", reply["error"], "mend that, and try again"))
    return reply


def ask_keeper(folder: Path, request: Json) -> Json:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            return send(connection, folder, request)
        except OSError as problem:
            message = f"no lab is up in this folder, or it is another user's ({problem.strerror})"
            fix = "start one with `clustergen lab up`, as root"
            raise BadUsage(error("lab-not-up", message, fix, Place(str(folder)))) from None


def write_access(folder: Path, port: int) -> Json:
    """Returns the model's ssh settings. Every name goes to the lab, so none reaches a real host."""
    keys = folder / "keys"
    keys.mkdir(mode=0o700, exist_ok=True)
    for name in ("id", "host_key"):
        if not (keys / name).exists():
            command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", name]
            subprocess.run(command, check=True, cwd=keys)
    (keys / "known_hosts").write_text(f"* {(keys / 'host_key.pub').read_text()}")
    door = [
        sys.executable,
        "-IS",
        str(Path(__file__).with_name("door.py")),
        str(registry.door_of(folder)),
    ]
    lines = [f"ProxyCommand {shlex.join(door)}", "ProxyUseFdpass yes", f"Port {port}", "User root"]
    lines += [
        f'IdentityFile "{keys}/id"',
        "IdentitiesOnly yes",
        f'UserKnownHostsFile "{keys}/known_hosts"',
    ]
    # The default exchange costs a tenth of a second, on cores that all the hosts share.
    lines += ["KexAlgorithms curve25519-sha256", "LogLevel ERROR"]
    lines = [line.replace("%", "%%") for line in lines]
    lines[0] += " %h %p"
    (folder / "ssh_config").write_text("".join(f"{line}\n" for line in lines))
    return {"config": "ssh_config"}


def ssh_command(folder: Path, host: str, user: str = "root") -> list[str]:
    if host not in (known := ask_keeper(folder, {})["addresses"]):
        raise BadUsage(
            error("unknown-node", f"{host} is not in the lab", f"name one of {', '.join(known)}")
        )
    return ["ssh", "-F", str(folder / "ssh_config"), "-l", user, host]
