"""One SSH round trip a host. A host that lacks clustergen's code is sent it, and keeps no file."""

import contextlib
import itertools
import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.Task import task_self

from clustergen.findings import Finding, Refused
from clustergen.fleet import gateways
from clustergen.fleet.connection import (
    CONNECT_SECONDS,
    LOGIN_SECONDS,
    Connection,
    answer_to,
    command_line,
    config_file,
)
from clustergen.fleet.replies import Answer, Collector, Progress, Reply, message_in
from clustergen.host import wire
from clustergen.host.wire import Call
from clustergen.model.cluster import Cluster

__all__ = ["Connection", "Progress", "Reply"]

# While a session lasts, other questions to its host share its SSH connection: the host and socket.
_SHARED: ContextVar[tuple[str, Path] | None] = ContextVar("shared_connection", default=None)
_LONGEST_SOCKET_PATH = 85  # the kernel allows 107, and ssh adds a suffix at first


class _Dialogue(Collector):
    """Sends each host its request once it has greeted, and gives up on a login that hangs."""

    def __init__(
        self, requests: Mapping[str, bytes], timeout: float, on_end: Callable[[], None]
    ) -> None:
        super().__init__(on_end)
        self.requests, self.timeout = requests, timeout
        self.logging_in: dict[Any, tuple[Any, str]] = {}  # by timer, the worker and its host

    def ev_pickup(self, worker: Any, node: str) -> None:
        if self.timeout > LOGIN_SECONDS:
            self.logging_in[worker.task.timer(LOGIN_SECONDS, self, autoclose=True)] = (worker, node)

    def ev_timer(self, timer: Any) -> None:
        worker, node = self.logging_in.pop(timer, (None, ""))
        if worker and node not in self.greeted and node not in self.statuses:
            self.waited[node] = LOGIN_SECONDS
            worker.abort()

    def on_greeting(self, worker: Any, node: str, answer: bytes) -> None:
        super().on_greeting(worker, node, answer)
        worker.write(answer + self.requests[node])
        worker.set_write_eof()


def _share(config: Path, host: str, socket: Path, *settings: str) -> None:
    """These lines come last, so an admin's own ControlPath wins. A second factor may rely on it."""
    lines = (f"Host {host}", 'ControlPath "{}"'.format(str(socket).replace("%", "%%")), *settings)
    with config.open("a") as stream:
        stream.write("\n  ".join(lines) + "\n")


def _ask_directly(
    connection: Connection,
    config: Path,
    requests: Mapping[str, bytes],
    timeout: float,
    on_end: Callable[[], None],
) -> Collector:
    dialogue, task = _Dialogue(requests, timeout, on_end), task_self()
    task.set_default("stdout_msgtree", False)  # or it would keep a copy of every reply
    task.set_info("fanout", connection.ssh.fanout)
    task.set_info("connect_timeout", max(min(CONNECT_SECONDS, int(timeout)), 1))
    task.set_info("ssh_options", f"-F {shlex.quote(str(config))}")
    lines = {local: command_line(connection, local=local) for local in (True, False)}
    for host in requests:
        local, node = host == connection.local, NodeSet(host, resolver=RESOLVER_NOGROUP)
        where = {"key": host} if local else {"nodes": node, "tree": False}
        task.shell(lines[local], handler=dialogue, timeout=timeout, **where)
    if requests:
        task.resume()
    return dialogue


def _grouped(requests: Mapping[str, Call[object]]) -> dict[bytes, list[str]]:
    """The hosts by the text of their request, which can be large and is kept once."""
    groups: dict[bytes, list[str]] = {}
    for host, request in requests.items():
        groups.setdefault(wire.dumps(request).encode(), []).append(host)
    return groups


def ask(
    connection: Connection,
    requests: Mapping[str, Call[Answer]],
    timeout: float,
    progress: Progress | None = None,
) -> dict[str, Reply[Answer] | Finding]:
    """Runs each host's call there. A host that fails gives a finding in the place of a reply."""
    if not requests:
        return {}
    groups, ended = _grouped(requests), itertools.count(1)
    texts = {host: text for text, hosts in groups.items() for host in hosts}
    batches = list(gateways.batches(connection.ssh, groups))

    def on_end() -> None:
        if progress:
            progress(min(next(ended), len(requests)), len(requests))

    with config_file(connection) as config, ThreadPoolExecutor(len(batches) or 1) as pool:
        if shared := _SHARED.get():
            _share(config, *shared)
        line, problems = command_line(connection), dict[str, str]()
        runs = [
            pool.submit(gateways.run, connection, config, batch, line, timeout, on_end)
            for batch in batches
        ]
        handed_on = {host for batch in batches for host in batch.hosts}
        own = {host: texts[host] for host in requests if host not in handed_on}
        collectors = dict.fromkeys(own, _ask_directly(connection, config, own, timeout, on_end))
        for batch, run in zip(batches, runs, strict=True):
            collectors |= dict.fromkeys(batch.hosts, run.result())
            problems |= gateways.not_reached(batch, run.result())
        again = {host: texts[host] for host in problems}
        collectors |= dict.fromkeys(
            again, _ask_directly(connection, config, again, timeout, on_end)
        )
    outcomes = {host: collectors[host].outcome(host, timeout) for host in requests}
    for host, problem in problems.items():
        if isinstance(reply := outcomes[host], Reply):
            outcomes[host] = reply._replace(gateway_problem=problem)
    return outcomes


def answers_in(outcomes: Mapping[str, Reply[Answer] | Finding]) -> dict[str, Answer]:
    return {host: one.answer for host, one in outcomes.items() if isinstance(one, Reply)}


def failures_in(outcomes: Mapping[str, Reply[Answer] | Finding]) -> list[Finding]:
    return [one for one in outcomes.values() if isinstance(one, Finding)]


def ask_one(
    connection: Connection, host: str, request: Call[Answer], timeout: float = 300
) -> Answer:
    outcome = ask(connection, {host: request}, timeout)[host]
    if isinstance(outcome, Finding):
        raise Refused(outcome)
    return outcome.answer


def ask_primary(cluster: Cluster, request: Call[Answer]) -> Answer:
    return ask_one(Connection.to(cluster), cluster.acting_controller, request)


def _greet(process: "subprocess.Popen[bytes]") -> None:
    """A process that does not greet in time is ended, and its caller then reads nothing."""
    assert process.stdin and process.stdout
    patience = threading.Timer(LOGIN_SECONDS, process.terminate)
    patience.start()
    try:
        answer = next(filter(None, map(answer_to, process.stdout)), b"")
    finally:
        patience.cancel()
    with (
        contextlib.suppress(BrokenPipeError),
        os.fdopen(os.dup(process.stdin.fileno()), "wb") as stream,
    ):
        stream.write(answer)


def _items(lines: Iterable[bytes]) -> Iterator[Any]:
    for message in map(message_in, lines):
        if "refused" in message:
            raise Refused(*message["refused"])
        if "item" in message:
            yield message["item"]


@contextlib.contextmanager
def session(
    connection: Connection, host: str, request: Call[Iterator[Answer]], complaints: IO[bytes] | int
) -> Iterator[tuple["subprocess.Popen[bytes]", Iterator[Answer]]]:
    """A call that goes on running: its process, and the items that it yields."""
    local = host == connection.local
    line = command_line(connection, wire.dumps(request), local)
    with config_file(connection) as config:
        socket = config.with_name("socket")
        if len(os.fsencode(socket)) <= _LONGEST_SOCKET_PATH:
            # Without keepalives, the others would wait long for a host that has lost power.
            _share(config, host, socket, "ControlMaster auto", "ServerAliveInterval 20")
        ssh = ["ssh", "-F", str(config), "-o", f"ConnectTimeout={CONNECT_SECONDS}", host]
        # In a session of its own, Ctrl-C reaches it only through the closing of its input.
        # sudo remembers a password by terminal, so a local one must keep ours.
        with subprocess.Popen(
            [*(["sh", "-c"] if local else ssh), line],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            start_new_session=not local,
        ) as process:
            token = _SHARED.set(None)
            try:
                _greet(process)
                _SHARED.set((host, socket) if socket.exists() else None)
                yield process, _items(process.stdout or ())
            finally:
                _SHARED.reset(token)
                with contextlib.suppress(PermissionError):
                    process.terminate()
