"""Which of the deep tests apply to which nodes, and in which partition they run."""

from collections.abc import Collection, Iterator

from clustergen.findings import Finding
from clustergen.host.spec import deep_plan
from clustergen.host.spec.deep_plan import NCCL, NCCL_PAIRS, DeepPlan, Target
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.node_spec import AMD, NodeSpec
from clustergen.model.cluster import Cluster
from clustergen.model.health import ALL
from clustergen.slurm.config import SlurmConfig
from clustergen.slurm.expectations import expectations

_RESTRICTIONS = ("AllowAccounts", "AllowQos", "ReqResv")


def _partitions(cluster: Cluster, config: SlurmConfig) -> dict[str, str]:
    """Each node's: the one that the model names, or else the first that is open to all."""
    usable = [p for p in config.partitions if p.text("State", "UP").upper() == "UP"]
    usable.sort(
        key=lambda p: (p.name != cluster.health.deep.partition, any(k in p for k in _RESTRICTIONS))
    )
    return {node: p.name for p in reversed(usable) for node in config.nodes_of(p)}


def _tests(cluster: Cluster, expected: NodeSpec, nodes: int) -> Iterator[str]:
    """RCCL's tests have the names and the output of NCCL's. The others are only NVIDIA's."""
    for test in deep_plan.PROGRAMS:
        is_moot = (test == NCCL and len(expected.cards) < 2) or (test == NCCL_PAIRS and nodes < 2)
        is_foreign = expected.vendor == AMD and test not in (NCCL, NCCL_PAIRS)
        if test in cluster.health.deep.chosen_tests and not (is_moot or is_foreign):
            yield test


def _why_not(expected: NodeSpec, partition: str | None) -> str | None:
    if expected.down:
        return f"it is marked down ({expected.reason})"
    if expected.mig_pool or any(card.mig for card in expected.cards):
        return "the tests cannot use MIG instances"
    if expected.foreign_gpus:
        return "it is not known what its GPUs are"
    return None if partition else "it is in no partition that is up"


def drained_codes(cluster: Cluster, is_asked: bool = True) -> list[str]:
    """`is_asked`: by --drain or by a schedule. Otherwise only a failure can drain."""
    health, is_allowed = cluster.health, cluster.slurm.health_mode == "drain"
    asked = [code for code in health.drained_codes if code.startswith("deep-")] if is_asked else []
    fails = is_allowed or (is_asked and {"deep-failed", ALL} & {*health.drain_for})
    return ["deep-failed", *asked] if fails and "deep-failed" not in health.report_only else asked


def deep_settings(cluster: Cluster) -> DeepPlan:
    deep = cluster.health.deep
    return DeepPlan(
        (),
        {**deep_plan.PROGRAMS, **deep.programs},
        deep.tolerance,
        deep.dcgm_level,
        int(deep.burn_time),
        deep.mpi,
        drained_codes(cluster),
    )


def deep_plan_of(
    cluster: Cluster, config: SlurmConfig, chosen: Collection[str] | None = None
) -> tuple[DeepPlan, list[Finding]]:
    """With a finding for each node that has GPUs and cannot be tested."""
    partitions, skipped = _partitions(cluster, config), []
    alike: dict[tuple[str, str, int], dict[str, NodeSpec]] = {}
    for identical in (one for one in expectations(config) if one.line.amount("gpu")):
        expected = identical.expected
        for node in (node for node in identical.nodes if chosen is None or node in chosen):
            if why := _why_not(expected, partitions.get(node)):
                skipped.append(
                    found("deep-skipped", why, fix="test it by hand")._replace(nodes=(node,))
                )
            else:
                key = (identical.group, partitions[node], len(expected.cards))
                alike.setdefault(key, {})[node] = expected
    targets = [
        Target(
            group,
            list(nodes),
            partition,
            gpus,
            list(_tests(cluster, next(iter(nodes.values())), len(nodes))),
            cluster.nodes[group].floors if group in cluster.nodes else {},
            {node: list(expected.waive) for node, expected in nodes.items() if expected.waive},
        )
        for (group, partition, gpus), nodes in alike.items()
    ]
    return deep_settings(cluster)._replace(targets=targets), skipped
