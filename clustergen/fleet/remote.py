"""One SSH round trip a host. The node bundle travels with the request and leaves no file."""

import base64
import contextlib
import functools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from ClusterShell.Event import EventHandler
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.Task import task_self

from clustergen import host_bundle
from clustergen.findings import Finding, Json, Refused, error
from clustergen.host.spec.finding_codes import found
from clustergen.host.system.host_code import HOME
from clustergen.model.cluster import Cluster, paired
from clustergen.model.site import Ssh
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
from clustergen.host.rpc import main
sys.exit(main(sys.argv[2:]))
"""


class Reply(NamedTuple):
    data: Json
    received: float  # by this machine's clock


def _this_machine(cluster: Cluster) -> str | None:
    if not cluster.ssh.local:
        return None
    host, own = cluster.controllers.names[0], os.uname().nodename
    if paired(cluster.hostnames).get(host, host) not in (own, own.partition(".")[0]):
        message = f"the model is for {host} itself, and this machine is {own}"
        fix = f"run this on {host}, or remove ssh.local"
        raise Refused(error("host-name", message, fix, cluster.place("ssh", "local")))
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
                raise Refused(
                    error("unreadable-file", f"{path} does not exist", "correct the path", place)
                )
        return cls(cluster.ssh, paired(cluster.addresses), _this_machine(cluster))


class _Collector(EventHandler):  # type: ignore[misc]
    def __init__(self, total: int, progress: Progress | None, findings_are_answers: bool) -> None:
        self.total, self.progress, self.findings_are_answers = total, progress, findings_are_answers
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
            if self.findings_are_answers:
                return self.replies[host]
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


def command_line(
    connection: Connection, command: str, request: str = "-", local: bool = False
) -> str:
    installed = HOME / host_bundle.digest()
    python = "/usr/bin/python3" if local else "python3"  # not that of the admin's venv
    words = [python, "-ISB", "-c", _BOOTSTRAP, str(installed), command, request]
    sudo = os.geteuid() != 0 if local else connection.ssh.uses_sudo
    return shlex.join(["sudo", "-n", *words] if sudo else words)


@functools.cache
def packed_bundle() -> bytes:
    """The first line of such a command's input."""
    return base64.b64encode(zlib.compress(host_bundle.archive(), 1)) + b"\n"


@contextlib.contextmanager
def config_file(connection: Connection) -> Iterator[Path]:
    if not connection.local and not shutil.which("ssh"):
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
    findings_are_answers: bool = False,
) -> dict[str, Reply | Finding]:
    """Runs a command of the bundle on each host. One that fails gives a finding, not an answer."""
    grouped: dict[str, list[str]] = {}
    for host, request in requests.items():
        grouped.setdefault(json.dumps(request), []).append(host)
    collector, task = _Collector(len(requests), progress, findings_are_answers), task_self()
    with config_file(connection) as config:
        task.set_info("fanout", _FANOUT)
        task.set_info("connect_timeout", max(min(_CONNECT_SECONDS, int(timeout)), 1))
        task.set_info("ssh_options", f"-F {shlex.quote(str(config))}")
        for text, hosts in grouped.items():
            local = hosts == [connection.local]
            nodes = NodeSet.fromlist(hosts, resolver=RESOLVER_NOGROUP)
            where = {"key": hosts[0]} if local else {"nodes": nodes, "tree": False}
            line = command_line(connection, command, local=local)
            worker = task.shell(line, handler=collector, timeout=timeout, **where)
            worker.write(packed_bundle() + text.encode())
            worker.set_write_eof()
        task.resume()
    return {host: collector.outcome(host, timeout) for host in requests}


def ask_one(connection: Connection, host: str, command: str, request: Json) -> Json:
    outcome = ask(connection, command, {host: request}, 300)[host]
    if isinstance(outcome, Finding):
        raise Refused(outcome)
    return outcome.data


def ask_primary(cluster: Cluster, command: str, request: Json) -> Json:
    return ask_one(Connection.to(cluster), cluster.acting_controller, command, request)


@contextlib.contextmanager
def session(
    connection: Connection, host: str, command: str, request: Json, complaints: IO[bytes] | int
) -> Iterator["subprocess.Popen[bytes]"]:
    """A command that goes on running, or whose answer is read line by line."""
    local = host == connection.local
    line = command_line(connection, command, json.dumps(request), local)
    with config_file(connection) as config:
        ssh = ["ssh", "-F", str(config), "-o", f"ConnectTimeout={_CONNECT_SECONDS}", host]
        # In a session of its own, Ctrl-C reaches it only through the closing of its input.
        # sudo remembers a password by terminal, so a local one must keep ours.
        with subprocess.Popen(
            [*(["sh", "-c"] if local else ssh), line],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            start_new_session=not local,
        ) as process:
            assert process.stdin
            with (
                contextlib.suppress(BrokenPipeError),
                os.fdopen(os.dup(process.stdin.fileno()), "wb") as stream,
            ):
                stream.write(packed_bundle())
            try:
                yield process
            finally:
                with contextlib.suppress(PermissionError):
                    process.terminate()
