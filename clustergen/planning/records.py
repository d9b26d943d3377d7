"""What a restore replaces, and where the database is that a change would lose records of."""

from collections.abc import Iterator, Sequence

from clustergen.findings import Finding, error
from clustergen.host.spec.job_risks import Relation, Risk
from clustergen.host.spec.observed import HostState, Observation
from clustergen.planning.plan import Drain, Restored
from clustergen.slurm.config import SlurmConfig
from clustergen.steps import Action, Loss, Step


def unfinished_restore(seen: Observation) -> Iterator[Finding]:
    if hosts := [host for host, state in seen.hosts.items() if state.unfinished_restore]:
        message = "a restore was interrupted, so the database holds only some records"
        yield error("unfinished-restore", message, "run `clustergen restore` again", nodes=hosts)


def restore_steps(
    restored: Sequence[Restored], seen: Observation, cluster_exists: bool
) -> Iterator[tuple[Step, Drain]]:
    partitions = tuple(seen.controller.partitions)
    for one in restored:
        step = Step(
            f"{one.host}: restore the {one.kind} from {one.source or one.path}", Action.RESTART
        )
        if one.kind == "state":
            yield (
                step,
                Drain(risks=(Risk(Relation.IN_PARTITION, partitions),) if partitions else ()),
            )
        elif cluster_exists and "slurmdbd" in seen.hosts.get(one.host, HostState()).receipts:
            yield step._replace(loses=Loss.RECORDS), Drain()
        else:
            yield step, Drain()


def reachable_database(config: SlurmConfig, seen: Observation) -> tuple[str, str] | None:
    """The host and name of the database in these files, if its MariaDB runs beside slurmdbd."""
    server = config.dbd.text("StorageHost", "localhost")
    for host, state in seen.hosts.items():
        if {"mariadb", "slurmdbd"} <= set(state.running) and server in ("localhost", host):
            return host, config.dbd.text("StorageLoc", "slurm_acct_db")
    return None
