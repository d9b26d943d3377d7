"""What the hosts print, as a reply or a finding for each."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ClusterShell.Event import EventHandler

from clustergen.findings import Finding, Json
from clustergen.fleet.connection import answer_to
from clustergen.host.spec.finding_codes import found

Progress = Callable[[int, int], None]  # hosts done, and hosts in all

SSH_FAILED = 255
# What ssh adds once a jump host or a ProxyCommand has said why it failed.
_AFTER_THE_CAUSE = (
    "stdio forwarding failed",
    "kex_exchange_identification: Connection closed",
    "Connection closed by UNKNOWN",
    "mm_receive_fd:",
    "proxy dialer did not pass back",
)


class Reply(NamedTuple):
    data: Json
    received: float  # by this machine's clock
    gateway_problem: str = ""  # why the host had to be asked directly


class Collector(EventHandler):  # type: ignore[misc]
    def __init__(self, on_end: Callable[[], None]) -> None:
        self.on_end = on_end
        self.greeted: set[str] = set()
        self.replies: dict[str, Reply] = {}
        self.noise: dict[str, list[str]] = {}
        self.statuses: dict[str, int] = {}
        self.waited: dict[str, float] = {}  # for a host that was given up early, how long

    def on_greeting(self, worker: Any, node: str, answer: bytes) -> None:
        self.greeted.add(node)

    def ev_read(self, worker: Any, node: str, sname: str, msg: bytes) -> None:
        if node not in self.greeted and (answer := answer_to(msg)):
            self.on_greeting(worker, node, answer)
            return
        text = msg.decode(errors="replace").strip()
        try:
            data = json.loads(text[text.index('{"') :])
        except ValueError:
            self.noise.setdefault(node, []).append(text)
        else:
            self.replies[node] = Reply(data, time.time())

    def ev_hup(self, worker: Any, node: str, rc: int) -> None:
        if node not in self.waited:
            self.statuses[node] = rc
        self.on_end()

    def last_words(self, host: str) -> str:
        lines = [line for line in self.noise.get(host, []) if line and "Warning: Perm" not in line]
        causes = [line for line in lines if not line.startswith(_AFTER_THE_CAUSE)]
        said = "; ".join((causes or lines)[-2:])[:300].replace(host, "the host")
        return "".join(letter if letter.isprintable() else "?" for letter in said)

    def outcome(self, host: str, timeout: float, findings_are_answers: bool) -> Reply | Finding:
        status, said = self.statuses.get(host), self.last_words(host)
        if status == 0 and host in self.replies:
            return self.replies[host]
        if host in self.replies and self.replies[host].data.get("findings"):
            if findings_are_answers:
                return self.replies[host]
            return Finding.from_json(self.replies[host].data["findings"][0])._replace(nodes=(host,))
        if status is None:
            seconds = self.waited.get(host, timeout)
            finding = found("host-unreachable", f"no answer in {seconds:g} s; its state is unknown")
        elif status == SSH_FAILED:
            unknown_key = "key verification failed" in said
            fix = "add its key to known_hosts, or set ssh.host_keys: accept-new"
            message = f"ssh failed, so its state is unknown: {said}"
            finding = found("host-unreachable", message, fix=fix if unknown_key else None)
        else:
            message = f"the probe ended with status {status}, so its state is unknown: {said}"
            finding = found("probe-failed", message)
        return finding._replace(nodes=(host,))
