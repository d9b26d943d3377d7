"""What the hosts print, as a reply or a finding for each."""

import re
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from ClusterShell.Event import EventHandler

from clustergen.findings import Cause, Finding, Json, printable
from clustergen.fleet.connection import answer_to
from clustergen.host import wire
from clustergen.host.spec.finding_codes import found

Progress = Callable[[int, int], None]  # hosts done, and hosts in all

Answer = TypeVar("Answer")
SSH_FAILED = 255
# What ssh adds once a jump host or a ProxyCommand has said why it failed.
_AFTER_THE_CAUSE = (
    "stdio forwarding failed",
    "kex_exchange_identification: Connection closed",
    "Connection closed by UNKNOWN",
    "mm_receive_fd:",
    "proxy dialer did not pass back",
)


class Reply(NamedTuple, Generic[Answer]):
    answer: Answer
    received: float  # by this machine's clock
    gateway_problem: str = ""  # why the host had to be asked directly


def message_in(line: bytes) -> Json:
    """What host/rpc.py has printed on this line. A login script may print before it."""
    text = line.decode(errors="replace")
    try:
        message: Json = wire.loads(text[text.index('{"') :])
    except (ValueError, TypeError, KeyError):
        return {}
    return message if message.keys() & {"answer", "item", "refused"} else {}


class Collector(EventHandler):  # type: ignore[misc]
    def __init__(self, on_end: Callable[[], None]) -> None:
        self.on_end = on_end
        self.greeted: set[str] = set()
        self.replies: dict[str, Reply[Json]] = {}  # each has the last message of its host
        self.noise: dict[str, list[str]] = {}
        self.statuses: dict[str, int] = {}
        self.waited: dict[str, float] = {}  # for a host that was given up early, how long

    def on_greeting(self, worker: Any, node: str, answer: bytes) -> None:
        self.greeted.add(node)

    def ev_read(self, worker: Any, node: str, sname: str, msg: bytes) -> None:
        if node not in self.greeted and (answer := answer_to(msg)):
            self.on_greeting(worker, node, answer)
            return
        if message := message_in(msg):
            self.replies[node] = Reply(message, time.time())
        else:
            self.noise.setdefault(node, []).append(msg.decode(errors="replace").strip())

    def ev_hup(self, worker: Any, node: str, rc: int) -> None:
        if node not in self.waited:
            self.statuses[node] = rc
        self.on_end()

    def last_words(self, host: str) -> str:
        lines = [line for line in self.noise.get(host, []) if line and "Warning: Perm" not in line]
        causes = [line for line in lines if not line.startswith(_AFTER_THE_CAUSE)]
        return printable("; ".join((causes or lines)[-2:])[:300].replace(host, "the host"))

    def outcome(self, host: str, timeout: float) -> Reply[Any] | Finding:
        status, said = self.statuses.get(host), self.last_words(host)
        reply = self.replies.get(host, Reply(Json(), 0))
        if status == 0 and "answer" in reply.answer:
            return reply._replace(answer=reply.answer["answer"])
        if "refused" in reply.answer:
            refusal: Finding = reply.answer["refused"][0]
            return refusal._replace(nodes=(host,))
        if status is None:
            seconds = self.waited.get(host, timeout)
            finding = found("host-unreachable", f"no answer in {seconds:g} s; its state is unknown")
        elif status == SSH_FAILED:
            finding = found("host-unreachable", f"ssh failed, so its state is unknown: {said}")
            if "key verification failed" in said:
                fix = "add its key to known_hosts, or set ssh.host_keys: accept-new"
                finding = finding._replace(fix=fix, cause=Cause.UNKNOWN_HOST_KEY)
        else:
            message = f"the probe ended with status {status}, so its state is unknown: {said}"
            finding = found("probe-failed", message)
            if re.search(r"python3: (command )?not found", said):
                finding = finding._replace(cause=Cause.NO_PYTHON)
        return finding._replace(nodes=(host,))
