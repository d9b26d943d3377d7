"""Which jobs are on this node, and which of its GPUs each was given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import read_file
from clustergen.host.slurm import slurmd_program


class Device(NamedTuple):
    minor: int
    instance: int | None = None  # MIG's GPU instance

    def __str__(self) -> str:
        return str(self.minor) if self.instance is None else f"{self.minor}/gi{self.instance}"


class Layout(NamedTuple):
    """In the order in which Slurm counts them."""

    gpus: Sequence[Device]
    shared: Mapping[str, Sequence[tuple[Device, int]]]  # shard or mps: each card, with its count


class Allocation(NamedTuple):
    job: str
    user: str
    account: str
    start: int
    rank: int  # of this node, among the job's
    size: int  # the job's nodes
    output: str | None  # only on the node that runs its script
    parts: Sequence[tuple[Device, float]]  # 1, or the job's share of a shared card


def jobs_here(spool_dir: str, node: str) -> set[str]:
    """Each step has a socket. Looking at them asks nothing of any daemon."""
    socket = re.compile(rf"{re.escape(node)}_(\d+)\.\d+")
    return {match[1] for match in map(socket.match, os.listdir(spool_dir)) if match}  # noqa: PTH208


def _minor(path: str) -> int:
    return os.minor(Path(path).stat().st_rdev)


def _devices(files: str, instances: Mapping[int, Device]) -> Iterator[Device]:
    paths = hostlist.expand(files)
    if caps := [path for path in paths if "nvidia-cap" in path]:
        yield instances[_minor(caps[0])]
    else:
        yield from (Device(_minor(path)) for path in paths)


def read_layout(node: str, configless: bool = False, seconds: float = 60) -> Layout:
    """From slurmd itself: detection, types and MIG all bear on the order."""
    minors = re.findall(
        r"gpu(\d+)/gi(\d+)/access (\d+)", read_file("/proc/driver/nvidia-caps/mig-minors")
    )
    instances = {int(cap): Device(int(gpu), int(instance)) for gpu, instance, cap in minors}
    # Unlike the client commands, slurmd does not look for the files that it fetched.
    conf = "/run/slurm/conf/slurm.conf" if configless else ""
    said = slurmd_program.list_gres("-N", node, conf=conf, timeout=seconds)
    lines = re.findall(
        r"Gres Name=(gpu|shard|mps) .*?Count=(\d+).*? File=(\S+)", said.out + said.err
    )
    gpus: list[Device] = []
    shared: dict[str, list[tuple[Device, int]]] = {}
    for name, count, files in lines:
        devices = list(_devices(files, instances))
        if name == "gpu":
            gpus += devices
        else:
            shared.setdefault(name, []).extend((d, int(count) // len(devices)) for d in devices)
    if not gpus:
        raise OSError(f"`slurmd -G` lists no GPU: {said.complaint}")
    return Layout(gpus, shared)


def parts_of(gres: str, layout: Layout) -> list[tuple[Device, float]]:
    """Of gpu:a100:2(IDX:0,3), shard:3(0/4,3/4) or, on 22.05, shard:3(IDX:1)."""
    parts: list[tuple[Device, float]] = []
    for name, count, detail in re.findall(r"(?:^|,)(gpu|shard|mps)[^(,]*?(\d*)\(([^)]*)\)", gres):
        indexes = re.fullmatch(r"IDX:([0-9,-]+)", detail)
        chosen = list(map(int, hostlist.expand(f"[{indexes[1]}]"))) if indexes else []
        cards = layout.shared.get(name, ())
        if name == "gpu":
            parts += [(layout.gpus[index], 1.0) for index in chosen]
        elif chosen:
            parts += [(cards[i][0], int(count or 1) / len(chosen) / cards[i][1]) for i in chosen]
        else:
            taken = (int(amount) for amount in re.findall(r"(\d+)/\d+", detail))
            parts += [(card, n / total) for (card, total), n in zip(cards, taken) if n]
    return parts


def output_path(pattern: str, values: Mapping[str, str]) -> str:
    """sbatch's filename pattern, as it is filled in for the script's own output."""

    def filled(match: re.Match[str]) -> str:
        value = values.get(match[2], match[0])
        return value.zfill(min(int(match[1] or 0), 10)) if value.isdigit() else value

    return pattern.replace("\\", "") if "\\" in pattern else re.sub(r"%(\d*)(.)", filled, pattern)


def shown_job(job: str, seconds: float) -> str:
    """What scontrol says of it. For an array's own id, scontrol lists every task."""
    shown = run("scontrol", "--all", "--details", "show", "job", job, timeout=seconds).out
    parts = re.split(r"(?m)^(?=JobId=)", shown)
    return next((part for part in parts if part.startswith(f"JobId={job} ")), "")


def gres_on(node: str, shown: str) -> str:
    lines = re.findall(r"(?m)^ +Nodes=(\S+) CPU_IDs=\S+ Mem=\d+ GRES=(\S*)$", shown)
    return next((gres for names, gres in lines if node in hostlist.expand(names)), "")


_FIELDS = ("UserName", "Account", "StartTime", "NodeList", "BatchHost", "ArrayJobID", "ArrayTaskID")


def look_up(job: str, node: str, layout: Layout) -> Allocation | None:
    """None if the controller does not say. Its name comes last, as it may hold anything."""
    columns = ",".join(f"{field}:|" for field in (*_FIELDS, "Name"))
    command = ("env", "SLURM_TIME_FORMAT=%s", "squeue", "--all", "-h", "--states=all", "-O")
    # For an array's own id, this lists every task.
    rows = run(*command, f"JobID:|,{columns}", "-j", job, timeout=15).out
    row = re.search(rf"(?m)^{job}\|((?:[^|\n]*\|){{{len(_FIELDS)}}})(.*)\|$", rows)
    text = shown_job(job, 15)
    if not row or not text:
        return None
    values_shown = row[1].replace("(null)", "")  # the account, on a cluster with no accounting
    user, account, start, nodes, batch_host, array, task = values_shown.split("|")[:-1]
    hosts = hostlist.expand(nodes)
    if node not in hosts or not start.isdigit():
        return None
    pattern = re.findall(r"(?m)^   StdOut=(/.*)$", text)[-1:] if batch_host == node else []
    values = {"j": job, "J": job, "A": array, "a": task if task.isdigit() else "4294967294"}
    values.update({"u": user, "x": row[2], "N": node, "n": "0", "t": "0", "s": "batch", "%": "%"})
    output = output_path(pattern[0], values) if pattern else None
    parts = parts_of(gres_on(node, text), layout)
    return Allocation(job, user, account, int(start), hosts.index(node), len(hosts), output, parts)


def job_of(pid: int) -> str | None:
    """From 26.05 a cgroup's name no longer has the job's id, so slurmstepd is asked."""
    match = re.search(r"/job_(\d+)/", read_file(f"/proc/{pid}/cgroup"))
    match = match or re.search(r"JobId=(\d+)", run("scontrol", "pidinfo", str(pid), timeout=5).out)
    return match[1] if match else None
