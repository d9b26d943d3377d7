"""The running controller's view, from scontrol's text. Its JSON differs with every release."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence

from clustergen.host.core.programs import output, run
from clustergen.host.spec.slurm_state import Job, NodeView, Reservation


def node_blocks(text: str) -> list[str]:
    """What `scontrol show node` says of each node."""
    return re.split(r"^(?=NodeName=)", text, flags=re.M)[1:]


def parse_nodes(text: str) -> dict[str, NodeView]:
    nodes = {}
    for block in node_blocks(text):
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
            int(pairs["Weight"]) if pairs.get("Weight", "").isdigit() else None,
            pairs.get("AvailableFeatures", "").replace("(null)", ""),
            int(pairs["CPUEfctv"]) if pairs.get("CPUEfctv", "").isdigit() else None,
            next(iter(re.findall(r"(?m)^\s+DrainedTRES=(.*)", block)), ""),
        )
    return nodes


def nodes(*names: str, timeout: float = 20) -> dict[str, NodeView] | None:
    """None if the controller does not answer."""
    result = run("scontrol", "--all", "show", "node", *names, timeout=timeout)
    return parse_nodes(result.out) if result.ok else None


def settled_nodes(timeout: float) -> dict[str, NodeView] | None:
    """A slurmctld that has just started shows a node as UNKNOWN until it has asked the node."""
    deadline = time.monotonic() + min(timeout, 10)
    while views := nodes(timeout=timeout):
        unasked = any(
            "UNKNOWN" in v.flags and "NOT_RESPONDING" not in v.flags for v in views.values()
        )
        if not unasked or time.monotonic() > deadline:
            break
        time.sleep(0.25)
    return views


def settings(timeout: float = 20) -> dict[str, str]:
    text = run("scontrol", "show", "config", timeout=timeout).out
    return {key.lower(): value for key, value in re.findall(r"^(\w+) += (.*?) *$", text, re.M)}


def answering(timeout: float) -> list[bool]:
    """For each controller in turn, whether its slurmctld is up."""
    text = run("scontrol", "ping", timeout=timeout).out
    return [state == "UP" for state in re.findall(r"(?m)^Slurmctld\(.* is (UP|DOWN)", text)]


def parse_partitions(text: str) -> dict[str, dict[str, str]]:
    lines = re.findall(r"(?m)^PartitionName=(\S+)(.*)", text)
    return {name: dict(re.findall(r" (\w+)=(\S*)", rest)) for name, rest in lines}


def partition_settings() -> dict[str, dict[str, str]]:
    return parse_partitions(output("scontrol", "--all", "--oneliner", "show", "partition"))


def partitions() -> dict[str, str]:
    """Each one's state."""
    return {name: shown["State"] for name, shown in partition_settings().items()}


# squeue's name for each field. A user's text, as in a constraint, can hold any printable character.
_SEPARATOR = "\x1f"
_RESOURCES = ("tres-alloc", *(f"tres-per-{unit}" for unit in ("job", "node", "socket", "task")))
_JOB_FIELDS = (
    *("JobArrayID", "UserName", "State", "Partition", "NodeList", "ReqNodes", "JobID"),
    *("PriorityLong", "EndTime", "TimeLimit", "Reservation", "Account", "QOS", "Feature"),
    *("Licenses", *_RESOURCES),
)


def without_throttle(job: str) -> str:
    """squeue writes how many of an array's tasks may run at once into its id, as 7_[1-9%2]."""
    return re.sub(r"%\d+", "", job)


def _job(line: str) -> Job:
    texts = ("" if text == "(null)" else text for text in line.split(_SEPARATOR))
    shown = dict(zip(_JOB_FIELDS, texts))
    has_end = shown["EndTime"][:1].isdigit() and shown["TimeLimit"][:1].isdigit()
    return Job(
        id=without_throttle(shown["JobArrayID"]),
        user=shown["UserName"],
        state=shown["State"],
        partitions=shown["Partition"].split(","),
        nodes=shown["NodeList"],
        required=shown["ReqNodes"],
        resources=",".join(shown[field] for field in _RESOURCES),
        number=shown["JobID"],
        priority=int(shown["PriorityLong"]),
        ends=shown["EndTime"] if has_end else "",
        reservation=shown["Reservation"],
        account=shown["Account"],
        qos=shown["QOS"],
        time_limit=shown["TimeLimit"],
        features=shown["Feature"],
        licenses=shown["Licenses"],
    )


def jobs() -> list[Job]:
    layout = ",".join(f"{field}:{_SEPARATOR}" for field in _JOB_FIELDS)
    text = output("env", "SLURM_BITSTR_LEN=0", "squeue", "--all", "-h", "-O", layout, timeout=120)
    return list(map(_job, text.split(f"{_SEPARATOR}\n")[:-1]))


def queue(fields: Sequence[str], *options: str) -> list[tuple[str, ...]]:
    """These fields of squeue for each job, with times in seconds since 1970.

    A user's text can hold anything but the separator, which is new each time.
    """
    mark = f"<{os.urandom(4).hex()}>"
    layout = ",".join(f"{field}:{mark}" for field in fields)
    variables = ("SLURM_BITSTR_LEN=0", "SLURM_TIME_FORMAT=%s")
    text = output("env", *variables, "squeue", "-h", *options, "-O", layout, timeout=120)
    cells = text.replace(f"(null){mark}", mark).replace(f"{mark}\n", mark).split(mark)
    return list(zip(*[iter(cells[:-1])] * len(fields)))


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
