"""Hands large groups of hosts to ClusterShell's gateways, which log in to them in our place."""

import math
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.Propagation import RouteResolvingError
from ClusterShell.Task import TimeoutError as TaskTimeout
from ClusterShell.Task import task_self, task_terminate
from ClusterShell.Topology import TopologyError, TopologyGraph
from ClusterShell.Worker.Ssh import SshClient, WorkerSsh
from ClusterShell.Worker.Tree import TreeWorker

from clustergen.fleet.connection import CONNECT_SECONDS, LOGIN_SECONDS, Connection, packed_bundle
from clustergen.fleet.replies import Collector
from clustergen.model.site import Ssh

_ROOT = "this-machine"
# Its log would be a file with a fixed name in /tmp. It runs on where it cannot make one.
_START = "CLUSTERSHELL_GW_LOG_DIR=/nonexistent python3 -m ClusterShell.Gateway -Bu"


class Batch(NamedTuple):
    """A gateway sends the same input to all the hosts of a batch."""

    gateway: str
    hosts: Sequence[str]
    request: bytes


def batches(ssh: Ssh, groups: Mapping[bytes, Sequence[str]]) -> Iterator[Batch]:
    """A group that this machine can ask all at once is left to it, and so are the gateways."""
    gateways = ssh.gateways.names if ssh.gateways else []
    for request, members in groups.items():
        hosts = [host for host in members if host not in gateways]
        for index, gateway in enumerate(gateways if len(hosts) > ssh.fanout else ()):
            if own := hosts[index :: len(gateways)]:
                yield Batch(gateway, own, request)


def _options(ssh: Ssh) -> str:
    """The gateway has its own ssh_config, keys and known hosts."""
    checking = "yes" if ssh.host_keys == "strict" else "accept-new"
    own = {"User": ssh.user, "Port": ssh.port}
    options = [f"-o{key}={value}" for key, value in own.items() if value]
    return shlex.join([*options, f"-oStrictHostKeyChecking={checking}"])


def _worker_with(config: Path) -> type:
    """A task passes its ssh options on to the gateway, where this file does not exist."""

    class Client(SshClient):  # type: ignore[misc]
        def _build_cmd(self) -> tuple[list[str], object]:
            (ssh, *arguments), environment = super()._build_cmd()
            return [ssh, "-F", str(config), *arguments], environment

    class Worker(WorkerSsh):  # type: ignore[misc]
        SHELL_CLASS = Client

    return Worker


def run(
    connection: Connection,
    config: Path,
    batch: Batch,
    line: str,
    timeout: float,
    on_end: Callable[[], None],
) -> Collector:
    """Call it in a thread of its own: a gateway's channel serves one input at a time."""
    task, collector, graph = task_self(), Collector(on_end), TopologyGraph()
    nodes = NodeSet.fromlist(batch.hosts, resolver=RESOLVER_NOGROUP)
    graph.add_route(NodeSet(_ROOT), NodeSet(batch.gateway))
    graph.add_route(NodeSet(batch.gateway), nodes)
    task.topology = graph.to_tree(_ROOT)
    task.set_default("distant_worker", _worker_with(config))
    task.set_default("stdout_msgtree", False)
    task.set_info("fanout", connection.ssh.fanout)
    task.set_info("connect_timeout", CONNECT_SECONDS)
    task.set_info("grooming_delay", 0)  # no two replies are the same
    task.set_info("ssh_options", _options(connection.ssh))
    worker = TreeWorker(nodes, collector, timeout, command=line)
    worker.invoke_gateway = _START
    task.schedule(worker)
    worker.write(packed_bundle() + batch.request)
    worker.set_write_eof()
    try:
        task.resume(LOGIN_SECONDS + timeout * math.ceil(len(nodes) / connection.ssh.fanout))
    except (RouteResolvingError, TopologyError, TaskTimeout):
        for host in (host for host in batch.hosts if host not in collector.statuses):
            collector.statuses[host] = 1
    finally:
        task_terminate()
    return collector


def not_reached(batch: Batch, collector: Collector) -> dict[str, str]:
    """The hosts that this machine may still reach, each with what kept the gateway from it."""
    problems = {}
    for host in (host for host in batch.hosts if host in collector.statuses):
        said = collector.last_words(host) or collector.last_words(batch.gateway)
        if host not in collector.greeted and "timed out" not in collector.last_words(host):
            problems[host] = f"{batch.gateway}: {said or 'it gave no answer'}"
    return problems
