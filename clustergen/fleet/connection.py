"""How the hosts are reached, and the command line that starts clustergen's code on one."""

import base64
import contextlib
import functools
import os
import shlex
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from clustergen import host_bundle
from clustergen.findings import Refused
from clustergen.host.system.host_code import HOME
from clustergen.model.cluster import Cluster, paired
from clustergen.model.site import Ssh
from clustergen.rendering.ssh_config import ssh_config

CONNECT_SECONDS = 10
LOGIN_SECONDS = 60  # until Python runs on the host
# The host greets with one of these, and then reads a line: the packed code, or nothing.
HAS_CODE, NEEDS_CODE = b"clustergen has its code", b"clustergen needs its code"
# Python cannot run a piped zip, but it can import from one in memory. Where this very bundle is
# installed, that copy is used, as it is compiled already.
_BOOTSTRAP = f"""\
import gc, os, sys
gc.set_threshold(200000)
home = sys.argv[1] + "-" + sys.implementation.cache_tag
installed = os.access(home, os.R_OK)
print("{HAS_CODE.decode()}" if installed else "{NEEDS_CODE.decode()}", flush=True)
packed = sys.stdin.readline()
if not installed:
    import base64, zlib
    memory = os.memfd_create("clustergen")
    os.write(memory, zlib.decompress(base64.b64decode(packed)))
    home = "/proc/self/fd/%d" % memory
sys.path.insert(0, home)
from clustergen.host.rpc import main
status = main(sys.argv[2:])
gc.freeze()
sys.exit(status)
"""


def _this_machine(cluster: Cluster) -> str | None:
    if not cluster.ssh.local:
        return None
    host, own = cluster.controllers.names[0], os.uname().nodename
    if paired(cluster.hostnames).get(host, host) not in (own, own.partition(".")[0]):
        message = f"the model is for {host} itself, and this machine is {own}"
        fix = f"run this on {host}, or remove ssh.local"
        raise Refused.of("host-name", message, fix, cluster.place("ssh", "local"))
    return host


class Connection(NamedTuple):
    ssh: Ssh
    addresses: Mapping[str, str] = {}
    local: str | None = None  # the host that is this machine, and is reached with no SSH

    @classmethod
    def to(cls, cluster: Cluster) -> "Connection":
        # ssh skips an Include that is missing, and would then take another way to these names.
        for field in ("config", "key"):
            if (path := getattr(cluster.ssh, field)) and not path.expanduser().exists():
                place = cluster.place("ssh", field)
                raise Refused.of(
                    "unreadable-file", f"{path} does not exist", "correct the path", place
                )
        return cls(cluster.ssh, paired(cluster.addresses), _this_machine(cluster))


def command_line(connection: Connection, request: str = "-", local: bool = False) -> str:
    installed = HOME / host_bundle.digest()
    python = "/usr/bin/python3" if local else "python3"  # not that of the admin's venv
    words = [python, "-ISB", "-c", _BOOTSTRAP, str(installed), "call", request]
    sudo = os.geteuid() != 0 if local else connection.ssh.uses_sudo
    return shlex.join(["sudo", "-n", *words] if sudo else words)


@functools.cache
def packed_bundle() -> bytes:
    return base64.b64encode(zlib.compress(host_bundle.archive(), 1)) + b"\n"


def answer_to(line: bytes) -> bytes | None:
    """What to send a host that has greeted with this line. None if the line is no greeting."""
    # A login script may print too, and even leave its line unfinished.
    if line.rstrip().endswith(HAS_CODE):
        return b"\n"
    return packed_bundle() if line.rstrip().endswith(NEEDS_CODE) else None


@contextlib.contextmanager
def config_file(connection: Connection) -> Iterator[Path]:
    if not connection.local and not shutil.which("ssh"):
        raise Refused.of("missing-program", "ssh is not installed", "install openssh-client")
    with tempfile.TemporaryDirectory(prefix="clustergen-") as folder:
        Path(folder, "ssh_config").write_text(ssh_config(connection.ssh, connection.addresses))
        yield Path(folder, "ssh_config")
