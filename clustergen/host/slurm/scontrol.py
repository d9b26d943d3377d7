"""The running controller's view, from scontrol's text. Its JSON differs with every release."""

from __future__ import annotations

import os
import re

from clustergen.host.core.programs import output, run
from clustergen.host.spec.slurm_state import Job, NodeView, Reservation


def parse_nodes(text: str) -> dict[str, NodeView]:
    nodes = {}
    for block in re.split(r"^(?=NodeName=)", text, flags=re.M)[1:]:
        pairs = dict(reversed(re.findall(r"(\w+)=(\S*)", block)))
        reason = re.search(r"^\s+Reason=(.*?)(?: \[\S+@\S+\])?$", block, re.M)
        gres = re.sub(r"\([^)]*\)", "", pairs.get("Gres", ""))
        state = pairs.get("State", "UNKNOWN")
        nodes[pairs["NodeName"]] = NodeView(
            state,
            # Without slurmdbd, 24.11 keeps showing the reason of a node that is back in service.
            reason[1] if reason and re.search("DRAIN|DOWN|FAIL|INVAL|REBOOT", state) else "",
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


def answering(timeout: float) -> list[bool]:
    """For each controller in turn, whether its slurmctld is up."""
    text = run("scontrol", "ping", timeout=timeout).out
    return [state == "UP" for state in re.findall(r"(?m)^Slurmctld\(.* is (UP|DOWN)", text)]


def partitions() -> dict[str, str]:
    """Each one's state."""
    text = output("scontrol", "--all", "--oneliner", "show", "partition")
    return dict(re.findall(r"(?m)^PartitionName=(\S+).*? State=(\S+)", text))


_JOB_FIELDS = (
    *("JobArrayID", "UserName", "State", "Partition", "NodeList", "ReqNodes"),
    *("JobID", "PriorityLong", "EndTime", "TimeLimit", "Reservation"),
)
_RESOURCES = ("tres-alloc", *(f"tres-per-{unit}" for unit in ("job", "node", "socket", "task")))


def _job(line: str) -> Job:
    row = ["" if text == "(null)" else text for text in line.split("|")]
    name, user, state, partitions, nodes, required, number, priority, ends, limit = row[:10]
    return Job(
        re.sub(r"%\d+", "", name),
        user,
        state,
        partitions.split(","),
        nodes,
        required,
        ",".join(row[-6:-1]),
        number,
        int(priority),
        ends if ends[:1].isdigit() and limit[:1].isdigit() else "",
        "|".join(row[10:-6]),
    )


def jobs() -> list[Job]:
    layout = ",".join(f"{field}:|" for field in (*_JOB_FIELDS, *_RESOURCES))
    text = output("env", "SLURM_BITSTR_LEN=0", "squeue", "--all", "-h", "-O", layout, timeout=120)
    return list(map(_job, text.splitlines()))


def parse_reservations(text: str) -> list[Reservation]:
    found = []
    for name, rest in re.findall(r"(?m)^ReservationName=(.*?)( StartTime=.*)", text):
        pairs = dict(reversed(re.findall(r" (\w+)=(?!\(null\))(\S+)", rest)))
        accounts, licenses, flags, users = (
            re.findall(r"(?:^|,)-?([^,:*]+)", pairs.get(key, ""))
            for key in ("Accounts", "Licenses", "Flags", "Users")
        )
        where = pairs.get("Nodes", ""), pairs.get("PartitionName", "")
        times = pairs.get("StartTime", ""), pairs.get("EndTime", "")
        found.append(Reservation(name, *where, accounts, licenses, flags, users, *times))
    return found


def reservations() -> list[Reservation]:
    return parse_reservations(output("scontrol", "--oneliner", "show", "reservation"))


def is_in_charge() -> bool:
    """Whether this host is the first of the controllers whose slurmctld is up."""
    first = re.search(r"(?m)^Slurmctld\(.* at (\S+) is UP", run("scontrol", "ping").out)
    return bool(first and first[1].partition(".")[0] == os.uname().nodename.partition(".")[0])
