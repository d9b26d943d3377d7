"""Partitions, and the sets of nodes that they name."""

from clustergen.model.cluster import Cluster
from clustergen.model.lowering import billing, job_defaults
from clustergen.model.lowering.draft import Draft, Lowering, seconds
from clustergen.model.scheduling import Partition
from clustergen.model.values import Duration
from clustergen.slurm.config import NodeLine, Record
from clustergen.slurm.times import is_longer, parse_time

_HOUR = Duration(3600)


def add_partitions(work: Lowering) -> None:
    cluster = work.cluster
    for name, node_set in cluster.node_sets.items():
        work.config.node_sets.append(Record())
        draft = Draft(work, "nodeset", work.config.node_sets[-1], "node_sets", name)
        draft.field("NodeSet", name)
        draft.field("Nodes", work.node_list(node_set.nodes) or None, "nodes")
        draft.field("Feature", node_set.feature, "feature")
    tiered = any(partition.preempt for partition in cluster.partitions.values())
    for name, partition in cluster.partitions.items():
        record = Record()
        draft = Draft(work, "partition", record, "partitions", name)
        draft.field("PartitionName", name)
        draft.field("Nodes", work.node_list(partition.nodes), "nodes")
        draft.default("Default", len(cluster.partitions) == 1 or None)
        draft.field("Default", partition.default, "default")
        draft.field("MaxTime", partition.max_time, "max_time")
        draft.default("DefaultTime", _HOUR)
        draft.field("DefaultTime", partition.default_time, "default_time")
        draft.field("MaxNodes", partition.max_nodes, "max_nodes")
        draft.field("MaxCPUsPerNode", partition.max_cpus_per_node, "max_cpus_per_node")
        lines = _lines(work, record)
        job_defaults.add(work, draft, partition, lines)
        draft.field("AllowAccounts", _allowed_accounts(cluster, partition), "allow_accounts")
        draft.field("AllowGroups", partition.allow_groups, "allow_groups")
        draft.field("AllowQos", partition.allow_qos, "allow_qos")
        draft.field("QOS", partition.qos, "qos")
        draft.field("PriorityJobFactor", partition.priority, "priority")
        draft.field("PriorityTier", partition.tier, "tier")
        draft.derive("PreemptMode", "OFF" if tiered else None)
        draft.field("PreemptMode", partition.preempt and partition.preempt.upper(), "preempt")
        draft.field("GraceTime", partition.grace_time and int(partition.grace_time), "grace_time")
        draft.field("Topology", partition.topology, "topology")
        draft.field("SuspendTime", seconds(partition.suspend_time), "suspend_time")
        draft.extend("TRESBillingWeights", billing.weights(work, partition, lines), "billing")
        draft.overlay(partition.conf, "conf")
        job_defaults.add_those_by_type(work, record, lines)
        work.config.partitions.append(record)


def fit_defaults(work: Lowering, record: Record) -> None:
    """Keep our own defaults, which have no place, within the admin's limits."""
    usual, longest = record.get("DefaultTime"), parse_time(record.text("MaxTime"))
    if usual and not usual.place and longest is not None and is_longer(_HOUR, longest):
        record.put(usual._replace(value=record.text("MaxTime")))
    memory = record.get("DefMemPerCPU")
    most = record.number("MaxMemPerCPU") or work.config.settings.number("MaxMemPerCPU")
    if memory and not memory.place and most and most < int(memory.value):
        record.put(memory._replace(value=str(most)))


def _lines(work: Lowering, record: Record) -> list[NodeLine]:
    """The partition's groups without their exceptions: a fault shifts no price and no default."""
    lines, _ = work.config.members(record)
    return [work.sound_lines[group] for group in dict.fromkeys(line.group for line in lines)]


def _allowed_accounts(cluster: Cluster, partition: Partition) -> list[str]:
    """From 23.02 Slurm lets in the accounts below a named one by itself."""
    allowed = list(partition.allow_accounts)
    if cluster.slurm.version < "23.02":
        for above in allowed:  # grows as children are found
            below = (name for name, account in cluster.accounts.items() if account.parent == above)
            allowed += [name for name in below if name not in allowed]
    return allowed
