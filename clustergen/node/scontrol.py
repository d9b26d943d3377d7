"""The running controller's view, from scontrol's text. Its JSON differs with every release."""

from __future__ import annotations

import re
from typing import NamedTuple

from clustergen.node.programs import run


class NodeView(NamedTuple):
    state: str  # such as IDLE+DRAIN
    reason: str
    cpus: int
    memory: int
    gres: str

    @property
    def flags(self) -> set[str]:
        return set(self.state.replace("*", "+NOT_RESPONDING").split("+"))


def parse_nodes(text: str) -> dict[str, NodeView]:
    nodes = {}
    for block in re.split(r"^(?=NodeName=)", text, flags=re.M)[1:]:
        pairs = dict(reversed(re.findall(r"(\w+)=(\S*)", block)))
        reason = re.search(r"^\s+Reason=(.*?)(?: \[\S+@\S+\])?$", block, re.M)
        gres = re.sub(r"\([^)]*\)", "", pairs.get("Gres", ""))
        nodes[pairs["NodeName"]] = NodeView(
            pairs.get("State", "UNKNOWN"),
            reason[1] if reason else "",
            int(pairs.get("CPUTot", 0)),
            int(pairs.get("RealMemory", 0)),
            gres,
        )
    return nodes


def nodes(*names: str, timeout: float = 20) -> dict[str, NodeView] | None:
    """None if the controller does not answer."""
    result = run("scontrol", "--all", "show", "node", *names, timeout=timeout)
    return parse_nodes(result.out) if result.ok else None


def settings(timeout: float = 20) -> dict[str, str]:
    text = run("scontrol", "show", "config", timeout=timeout).out
    return {key.lower(): value for key, value in re.findall(r"^(\w+) += (.*?) *$", text, re.M)}
