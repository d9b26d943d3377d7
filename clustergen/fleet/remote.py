"""One SSH round trip a host. The node bundle travels with the request and leaves no file."""

import base64
import contextlib
import functools
import hashlib
import json
import shlex
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ClusterShell.Event import EventHandler
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.Task import task_self

from clustergen.findings import Finding, Json, Refused, error
from clustergen.model.cluster import Cluster, paired
from clustergen.model.site import Ssh
from clustergen.node.codes import found
from clustergen.node.install import HOME
from clustergen.rendering.shipped import bundle
from clustergen.rendering.ssh_config import ssh_config

Progress = Callable[[int, int], None]  # hosts done, and hosts in all

_FANOUT = 64
_CONNECT_SECONDS = 10
_SSH_FAILED = 255
# Python cannot run a piped zip, but it can import from one in memory. Where this very bundle is
# installed, that copy is used, as it is compiled already.
_BOOTSTRAP = """\
import base64, os, sys, zlib
packed = sys.stdin.readline()
home = sys.argv[1] + "-" + sys.implementation.cache_tag
if not os.access(home, os.R_OK):
    memory = os.memfd_create("clustergen")
    os.write(memory, zlib.decompress(base64.b64decode(packed)))
    home = "/proc/self/fd/%d" % memory
sys.path.insert(0, home)
from clustergen.node.main import main
sys.exit(main(sys.argv[2:]))
"""


class Reply(NamedTuple):
    data: Json
    received: float  # by this machine's clock


class Connection(NamedTuple):
    ssh: Ssh
    addresses: Mapping[str, str] = {}

    @classmethod
    def to(cls, cluster: Cluster) -> "Connection":
        # ssh skips an Include that is missing, and would then take another way to these names.
        for field in ("config", "key"):
            if (path := getattr(cluster.ssh, field)) and not path.expanduser().exists():
                place = cluster.place("ssh", field)
                raise Refused(
                    error("unreadable-file", f"{path} does not exist", "correct the path", place)
                )
        return cls(cluster.ssh, paired(cluster.addresses))


class _Collector(EventHandler):  # type: ignore[misc]
    def __init__(self, total: int, progress: Progress | None) -> None:
        self.total, self.progress = total, progress
        self.replies: dict[str, Reply] = {}
        self.noise: dict[str, list[str]] = {}
        self.statuses: dict[str, int] = {}

    def ev_read(self, worker: Any, node: str, sname: str, msg: bytes) -> None:
        text = msg.decode(errors="replace").strip()
        try:
            # A login script may print too, and even leave its line unfinished.
            data = json.loads(text[text.index('{"') :])
        except ValueError:
            self.noise.setdefault(node, []).append(text)
        else:
            self.replies[node] = Reply(data, time.time())

    def ev_hup(self, worker: Any, node: str, rc: int) -> None:
        self.statuses[node] = rc
        if self.progress:
            self.progress(len(self.statuses), self.total)

    def outcome(self, host: str, timeout: float) -> Reply | Finding:
        status = self.statuses.get(host)
        if status == 0 and host in self.replies:
            return self.replies[host]
        if host in self.replies and self.replies[host].data.get("findings"):
            return Finding.from_json(self.replies[host].data["findings"][0])._replace(nodes=(host,))
        lines = [line for line in self.noise.get(host, []) if line and "Warning: Perm" not in line]
        said = "; ".join(lines[-2:])[:300].replace(host, "the host")
        said = "".join(letter if letter.isprintable() else "?" for letter in said)
        if status is None:
            finding = found("host-unreachable", f"no answer in {timeout:g} s; its state is unknown")
        elif status == _SSH_FAILED:
            unknown_key = "key verification failed" in said
            fix = "add its key to known_hosts, or set ssh.host_keys: accept-new"
            message = f"ssh failed, so its state is unknown: {said}"
            finding = found("host-unreachable", message, fix=fix if unknown_key else None)
        else:
            message = f"the probe ended with status {status}, so its state is unknown: {said}"
            finding = found("probe-failed", message)
        return finding._replace(nodes=(host,))


def command_line(connection: Connection, command: str, request: str = "-") -> str:
    installed = HOME / hashlib.sha256(bundle()).hexdigest()[:16]
    words = ["python3", "-ISB", "-c", _BOOTSTRAP, str(installed), command, request]
    return shlex.join(["sudo", "-n", *words] if connection.ssh.uses_sudo else words)


@functools.cache
def packed_bundle() -> bytes:
    """The first line of such a command's input."""
    return base64.b64encode(zlib.compress(bundle(), 1)) + b"\n"


@contextlib.contextmanager
def config_file(connection: Connection) -> Iterator[Path]:
    if not shutil.which("ssh"):
        raise Refused(error("missing-program", "ssh is not installed", "install openssh-client"))
    with tempfile.TemporaryDirectory(prefix="clustergen-") as folder:
        Path(folder, "ssh_config").write_text(ssh_config(connection.ssh, connection.addresses))
        yield Path(folder, "ssh_config")


def ask(
    connection: Connection,
    command: str,
    requests: Mapping[str, Json],
    timeout: float,
    progress: Progress | None = None,
) -> dict[str, Reply | Finding]:
    """Runs a command of the bundle on each host. One that fails gives a finding, not an answer."""
    alike: dict[str, list[str]] = {}
    for host, request in requests.items():
        alike.setdefault(json.dumps(request), []).append(host)
    line = command_line(connection, command)
    collector, task = _Collector(len(requests), progress), task_self()
    with config_file(connection) as config:
        task.set_info("fanout", _FANOUT)
        task.set_info("connect_timeout", max(min(_CONNECT_SECONDS, int(timeout)), 1))
        task.set_info("ssh_options", f"-F {shlex.quote(str(config))}")
        for text, hosts in alike.items():
            nodes = NodeSet.fromlist(hosts, resolver=RESOLVER_NOGROUP)
            worker = task.shell(line, nodes=nodes, handler=collector, timeout=timeout, tree=False)
            worker.write(packed_bundle() + text.encode())
            worker.set_write_eof()
        task.resume()
    return {host: collector.outcome(host, timeout) for host in requests}


def ask_one(connection: Connection, host: str, command: str, request: Json) -> Json:
    outcome = ask(connection, command, {host: request}, 300)[host]
    if isinstance(outcome, Finding):
        raise Refused(outcome)
    return outcome.data
