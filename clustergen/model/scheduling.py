"""Partitions and priority."""

from typing import Annotated

from clustergen.model import values as v
from clustergen.model.topology import Switch as Switch
from clustergen.model.topology import Topology as Topology

Preempt = Annotated[str, *v.choice("requeue", "cancel")]
_Factor = Annotated[int, v.whole(0, 65533)]


class Billing(v.Section):
    cpu: v.Weight | None = v.unset("What one CPU costs. Default: 1.")
    memory_per_gib: v.Weight | None = v.unset(
        "What one GiB of memory costs. Default: the CPUs that go with it."
    )
    gpus: dict[v.Name, v.Weight] = v.optional(
        dict, "By GPU type. Default: the CPUs that go with one, or an older card's price if more."
    )


class NodeSet(v.Section):
    nodes: v.Hosts | None = v.unset("Node groups or hostlists.")
    feature: v.Line | None = v.unset("Every node with this feature, even a dynamic one.")


class Partition(v.Section):
    nodes: v.Hosts | None = v.unset("The partition's nodes: groups, hostlists or ALL.")
    default: v.Flag | None = v.unset(
        "Jobs that name no partition go here. Default: true if it is the only partition."
    )
    max_time: v.Time | None = v.unset(
        "The longest time limit that a job may have. Default: unlimited."
    )
    default_time: v.Time | None = v.unset(
        "The time limit of a job that gives none. Default: an hour, or max_time if less."
    )
    max_nodes: v.Positive | None = v.unset("The most nodes that one job may have.")
    max_cpus_per_node: v.Positive | None = v.unset(
        "What all its jobs together may take of one node."
    )
    cpus_per_gpu: v.Positive | None = v.unset(
        "The CPUs for each GPU, if a job asks for none. Default: an even share of a node."
    )
    memory_per_cpu: v.Size | None = v.unset(
        "The memory for each CPU, if a job asks for none. Default: an even share of a node."
    )
    memory_per_gpu: v.Size | None = v.unset("For GPU jobs that name no memory.")
    allow_accounts: v.DatabaseNames = v.optional(list, "Only these accounts and those below them.")
    allow_groups: v.UnixNames = v.optional(
        list, "Only members of these Unix groups may use the partition."
    )
    allow_qos: v.DatabaseNames = v.optional(
        list, "Only jobs with one of these QOS may use the partition."
    )
    qos: v.DatabaseName | None = v.unset("A QOS whose limits bind all its jobs.")
    billing: Billing = v.optional(Billing, "What jobs cost in fair-share.")
    priority: _Factor | None = v.unset("The partition's factor in a job's priority. Default: 1.")
    tier: _Factor | None = v.unset("Higher tiers are scheduled first. Default: 1.")
    preempt: Preempt | None = v.unset("What happens to its jobs when a higher tier needs the node.")
    grace_time: v.Time | None = v.unset("A preempted job's time to finish up. Default: 0.")
    topology: v.Name | None = v.unset(
        "The name of the partition's topology. Default: the default topology."
    )
    suspend_time: v.Time | None = v.unset("Overrides power_saving.suspend_time for this partition.")
    conf: v.Conf = v.optional(dict, "Any other key of a PartitionName line.")


class Priority(v.Section):
    """The weights of the multifactor priority."""

    fairshare: v.Whole | None = v.unset(
        "The weight of an account's fair share. Default: 10000 once accounts exist."
    )
    age: v.Whole | None = v.unset(
        "The weight of the time that a job has waited. Default: 1000 with accounting."
    )
    job_size: v.Whole | None = v.unset(
        "The weight of a job's size. It favours large jobs, unless favor_small is set. Default: 0."
    )
    partition: v.Whole | None = v.unset(
        "The weight of the partition's priority. Default: 1000 if any has a priority."
    )
    qos: v.Whole | None = v.unset(
        "The weight of the QOS's priority. Default: 1000 if any QOS has a priority."
    )
    favor_small: v.Flag | None = v.unset("Makes job_size favour small jobs. Default: false.")
    half_life: v.Time | None = v.unset("After this time, past usage counts half. Default: 7d.")
    max_age: v.Time | None = v.unset(
        "After this wait, a job has the full age priority. Default: 7d."
    )
