"""Each difference between two sets of Slurm's files, with its cost and the drain that it needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.host.spec import job_risks
from clustergen.host.spec.job_risks import Relation, Risk
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.slurm_state import Job
from clustergen.planning import slurm_costs
from clustergen.planning.plan import Drain
from clustergen.planning.slurm_costs import Cost
from clustergen.slurm.config import SlurmConfig
from clustergen.slurm.differences import Difference, differences
from clustergen.slurm.expectations import expectations
from clustergen.steps import Action, Loss, Step


class Change(NamedTuple):
    difference: Difference
    cost: Cost
    drain: Drain

    @property
    def is_slurmdbds(self) -> bool:
        return self.difference.subject == "database"

    def step(self, jobs: Sequence[Job] = ()) -> Step:
        difference, risks = self.difference, self.drain.risks
        is_of_nodes = difference.subject == "node"
        drains_all = risks and difference.subject in ("setting", "cgroup")
        return Step(
            f"{difference.text} ({self.cost.why})" if drains_all else difference.text,
            Action.DRAIN if risks else self.cost.daemons,
            difference.names if is_of_nodes else self.drain.nodes,
            ids_at_risk(risks, jobs),
            loses=self._loses(),
            moves_a_port=any(key.endswith(("port", "portrange")) for _, key in difference.keys),
        )

    def _loses(self) -> Loss | None:
        if self.cost.loss == slurm_costs.RECORDS:
            return Loss.RECORDS
        change = self.difference
        hidden = set(filter(None, change.new.lower().split(","))) - {*change.old.lower().split(",")}
        return Loss.ACCESS if change.key == "privatedata" and hidden else None


def ids_at_risk(risks: Sequence[Risk], jobs: Sequence[Job]) -> tuple[str, ...]:
    return tuple(job.id for job in job_risks.at_risk(risks, jobs))


def emptying(nodes: Sequence[str]) -> Drain:
    return Drain(tuple(nodes), (), (Risk(Relation.RUNNING_ON, tuple(nodes)),) if nodes else ())


def _drain(difference: Difference, loss: str, old: SlurmConfig) -> Drain:
    subject, key, names = difference.subject, difference.key, difference.names
    nodes = names if subject == "node" else tuple(old.line_of)
    if subject == "type":
        return Drain(risks=(Risk(Relation.ASKING_FOR_GPU_TYPE, names),))
    if (subject, key) == ("node", "remove"):
        return Drain(names, (), (*emptying(names).risks, Risk(Relation.ASKING_FOR_NODE, names)))
    if (subject, key) == ("partition", "remove"):
        return Drain((), names, (Risk(Relation.IN_PARTITION, names),))
    if loss == slurm_costs.EVERY_JOB:
        partitions = tuple(partition.name for partition in old.partitions)
        return Drain((), partitions, (Risk(Relation.IN_PARTITION, partitions),))
    # Where GPUs are not accounted, a job that holds them with --exclusive does not show it.
    if loss == slurm_costs.GPU_JOBS and "gres/gpu" in old.settings.words("AccountingStorageTRES"):
        return Drain(nodes, (), (Risk(Relation.HOLDING_GPUS_ON, nodes),))
    return emptying(nodes) if loss in (slurm_costs.GPU_JOBS, slurm_costs.RUNNING_JOBS) else Drain()


def priced(difference: Difference, old: SlurmConfig, new: SlurmConfig) -> Change:
    cost = slurm_costs.cost_of(difference, new.release)
    return Change(difference, cost, _drain(difference, cost.loss, old))


def of_files(old: SlurmConfig, new: SlurmConfig) -> list[Difference]:
    """With the select plugin as each release reads it: its default changed with 23.11."""
    found = [one for one in differences(old, new) if (one.subject, one.key) != _SELECT]
    if old.select_type != new.select_type:
        text = f"slurm.conf: SelectType select/{old.select_type} -> select/{new.select_type}"
        text += "" if "SelectType" in new.settings else f", the default of Slurm {new.release}"
        keys = (("slurm.conf", "selecttype"),)
        found.append(Difference(*_SELECT, text, (), keys, old.select_type, new.select_type))
    # A slurmdbd that is set up or given up has no settings to compare.
    return [one for one in found if one.subject != "database" or (old.dbd and new.dbd)]


_SELECT = ("setting", "selecttype")


def declared_hardware(config: SlurmConfig) -> dict[str, NodeSpec]:
    return {
        node: identical.expected for identical in expectations(config) for node in identical.nodes
    }


def of_cards(before: Mapping[str, NodeSpec], after: Mapping[str, NodeSpec]) -> Iterator[Difference]:
    """Slurm's files do not show which card an instance is on, nor which card is the dead one."""

    def layout(expected: NodeSpec) -> object:
        return [(card.minor, card.mig) for card in expected.cards if card.mig]

    aspects: dict[str, Callable[[NodeSpec], object]] = {
        "its MIG layout changes": layout,
        "its dead GPUs change": lambda expected: expected.dead_gpus,
    }
    for words, of in aspects.items():
        if changed := [node for node, now in after.items() if of(before.get(node, now)) != of(now)]:
            text = f"{hostlist.fold(changed)}: {words}"
            yield Difference("node", "mig", text, tuple(changed), (("gres.conf", "file"),))


def activation(changes: Sequence[Change]) -> Action | None:
    """How slurmctld and slurmd come to read them; None if they need not."""
    ways = {change.cost.daemons for change in changes if not change.is_slurmdbds}
    return Action.RESTART if Action.RESTART in ways else Action.RECONFIGURE if ways else None


def losses(changes: Sequence[Change], new: SlurmConfig) -> Iterator[Finding]:
    """What no drain prevents."""
    for difference, cost, _ in changes:
        message, place = f"{difference.text}: {cost.why}", new.place_of(difference.key)
        if cost.loss == slurm_costs.STATE:
            fix = "keep the old value, or empty the queue, stop Slurm and move its state by hand"
            yield error("would-lose-state", message, fix, place)
        elif cost.loss == slurm_costs.RECORDS:
            fix = "if you need those records, keep the old value"
            yield warning("records-at-risk", message, fix, place)
