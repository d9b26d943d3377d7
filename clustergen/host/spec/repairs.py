"""A repair, its bounds, and how its step is written in the node's reason.

The reason is how the controller gives a node an order, so a repair needs no SSH.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import Word
from clustergen.host.spec.node_spec import DEEP_REASON, REPAIR_REASON

POLICY_PATH = "/etc/clustergen/repair.json"
DAY = 86400
ABOUT_TO_START = "it is about to start"


class Policy(NamedTuple):
    unattended: bool = False
    attempts: int = 2  # for each node, in ATTEMPT_SECONDS
    at_once: int = 1
    deadline: int = 3600  # seconds for a reset or a reboot with its checks
    # A fault must last this long. By then every node has been checked, so the breaker knows all.
    settle: int = 130
    spared: Sequence[str] = ()  # nodes that are never repaired


ATTEMPT_SECONDS = 7 * DAY


class Stage(Word):
    WAITING = "waiting"
    RESET = "reset"
    REBOOT = "reboot"
    RETURNING = "returning"
    HELD = "held"
    REPAIRED = "repaired"
    ENDED = "ended"  # by a person, by `apply`, or because the fault went away


ORDERS = (Stage.RESET, Stage.REBOOT)
UNDER_WAY = (*ORDERS, Stage.RETURNING)
OVER = (Stage.REPAIRED, Stage.ENDED)


class Repair(NamedTuple):
    stage: Stage
    note: str  # what is going on, for a person to read
    cause: str
    order: int = 0  # the number of the last order, which no other order to this node has had
    is_asked_for: bool = False  # by `clustergen repair`
    persons_reason: str = ""  # for which the node was drained before, and is drained afterwards
    has_the_node: bool = False  # the node has been seen with a repair's reason
    seconds: int = 0  # in this stage, without the time for which no controller was looking
    looked_at: int = 0

    @property
    def reason(self) -> str:
        number = f" {self.order}" if self.stage in ORDERS else ""
        return f"{REPAIR_REASON}{self.stage}{number}: {self.note}; {self.cause}"


class Order(NamedTuple):
    stage: Stage
    number: int


def stage_in(reason: str) -> Stage | None:
    found = re.match(f"{REPAIR_REASON}({'|'.join(Stage)})[ :]", reason)
    return Stage(found[1]) if found else None


def order_in(reason: str) -> Order | None:
    found = re.match(rf"{REPAIR_REASON}({'|'.join(ORDERS)}) (\d+):", reason)
    return Order(Stage(found[1]), int(found[2])) if found else None


def cause_in(reason: str) -> str:
    return reason.partition("; ")[2] if reason.startswith(REPAIR_REASON) else ""


def failed_test_in(reason: str) -> str:
    """The deep test that a node has to pass again before it returns."""
    cause = reason.removeprefix(DEEP_REASON) if reason.startswith(DEEP_REASON) else cause_in(reason)
    found = re.match(r"deep-failed: (\w+)", cause)
    return found[1] if found else ""


def fix_for(reason: str) -> str:
    """What a person is to do about a node that has a repair's reason."""
    if stage_in(reason) is not Stage.HELD:
        return "wait for the repair; `clustergen drain` with a reason of your own stops it"
    if re.search("has not finished|does not respond", reason):
        return "look at the node's console; when it is up, run `clustergen resume`"
    if "was not rebooted" in reason:
        return "fix what kept the node from rebooting, and run `clustergen repair`"
    return (
        "`clustergen history NODE` names the card, and with --bundle writes what a vendor asks "
        "for; reseat or replace the card, and run `clustergen resume`"
    )
