"""Which nodes need their driver installed, and in which batches those in service get it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from clustergen import hostlist
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.observed import Observation
from clustergen.host.spec.slurm_state import Job
from clustergen.model.loader import Site
from clustergen.planning.changes import emptying, ids_at_risk
from clustergen.rendering.desired import Desired
from clustergen.steps import Action, Due, Step, Work

ROLE = "nvidia_driver"


def plan_drivers(due: Due, desired: Desired, seen: Observation, cluster_exists: bool) -> None:
    """Installing a driver ends a node's jobs, so a node in service waits for its batch."""
    for host, wanted in desired.drivers.items():
        state = seen.hosts.get(host)
        if state and wanted.needs_install(state.driver):
            in_service = cluster_exists and "slurmd" in (*state.running, *state.receipts)
            due[host, ROLE] = Work(Action.REPLACE if in_service else Action.INSTALL)
        elif (host, ROLE) in due:  # only its services, holds and receipt
            due[host, ROLE] = due[host, ROLE]._replace(action=Action.WRITE)


def batches(site: Site, hosts: Sequence[str], jobs: Sequence[Job]) -> Iterator[tuple[str, ...]]:
    """Group by group, and the nodes with the fewest jobs first."""
    load = Counter(node for job in jobs for node in hostlist.expand(job.nodes))
    groups: dict[str, list[str]] = {}
    for host in sorted(hosts, key=load.__getitem__):
        groups.setdefault(site.config.line_of[host].group, []).append(host)
    for group, names in groups.items():
        size = site.cluster.driver_of(group).batch or 1
        yield from (tuple(names[start : start + size]) for start in range(0, len(names), size))


def _described(driver: DriverFacts) -> str:
    name = " ".join(driver.loaded or ["none"])
    return f"{name} (NVML: {driver.nvml_error})" if driver.loaded and driver.nvml_error else name


def steps(due: Due, desired: Desired, seen: Observation) -> Iterator[Step]:
    grouped: dict[tuple[str, str], list[str]] = {}
    for (host, role), work in due.items():
        if role == ROLE and work.action == Action.REPLACE:
            now = _described(seen.hosts[host].driver)
            text = f"driver {now} -> {desired.drivers[host]}, in batches"
            grouped.setdefault((text, Action.REPLACE), []).append(host)
        elif role == ROLE and work.action == Action.INSTALL:
            text = "install the NVIDIA driver, which may need a reboot"
            grouped.setdefault((text, Action.INSTALL), []).append(host)
    for (text, _), hosts in grouped.items():
        jobs = ids_at_risk(emptying(hosts).risks, seen.controller.jobs)
        yield Step(f"{hostlist.fold(hosts)}: {text}", Action.REBOOT, tuple(hosts), jobs)
