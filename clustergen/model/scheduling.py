"""Partitions and priority."""

from typing import Annotated

from pydantic import Field

from clustergen.model import values as v
from clustergen.model.topology import Switch as Switch
from clustergen.model.topology import Topology as Topology

Preempt = Annotated[str, *v.choice("requeue", "cancel")]
_Factor = Annotated[int, v.whole(0, 65533)]


class Billing(v.Section):
    cpu: v.Weight | None = Field(None, description="For one CPU. Default: 1.")
    memory_per_gib: v.Weight | None = Field(None, description="Default: the CPUs that go with it.")
    gpus: dict[v.Name, v.Weight] = Field(
        default_factory=dict, description="By GPU type. Default: the CPUs that go with one."
    )


class NodeSet(v.Section):
    nodes: v.Hosts | None = Field(None, description="Node groups or hostlists.")
    feature: v.Line | None = Field(
        None, description="Every node with this feature, even a dynamic one."
    )


class Partition(v.Section):
    nodes: v.Hosts | None = Field(None, description="Node groups, hostlists or ALL.")
    default: v.Flag | None = Field(None, description="Default: true if it is the only partition.")
    max_time: v.Time | None = Field(None, description="Default: unlimited.")
    default_time: v.Time | None = Field(None, description="Default: an hour, or max_time if less.")
    max_nodes: v.Positive | None = Field(None, description="For one job.")
    max_cpus_per_node: v.Positive | None = Field(
        None, description="What all its jobs together may take of one node."
    )
    cpus_per_gpu: v.Positive | None = Field(None, description="Default: an even share of a node.")
    memory_per_cpu: v.Size | None = Field(None, description="Default: an even share of a node.")
    memory_per_gpu: v.Size | None = Field(None, description="For GPU jobs that name no memory.")
    allow_accounts: v.DatabaseNames = Field(
        default_factory=list, description="Only these accounts and those below them."
    )
    allow_groups: v.UnixNames = Field(default_factory=list, description="Only these Unix groups.")
    allow_qos: v.DatabaseNames = Field(default_factory=list, description="Only these QOS.")
    qos: v.DatabaseName | None = Field(None, description="A QOS whose limits bind all its jobs.")
    billing: Billing = Field(default_factory=Billing, description="What jobs cost in fair-share.")
    priority: _Factor | None = Field(None, description="Its factor in a job's priority.")
    tier: _Factor | None = Field(None, description="Higher tiers are scheduled first. Default: 1.")
    preempt: Preempt | None = Field(
        None, description="What happens to its jobs when a higher tier needs the node."
    )
    grace_time: v.Time | None = Field(None, description="A preempted job's time to finish up.")
    topology: v.Name | None = Field(None, description="One under topologies. Default: the default.")
    suspend_time: v.Time | None = Field(
        None, description="Overrides power_saving.suspend_time for this partition."
    )
    conf: v.Conf = Field(default_factory=dict, description="Any other key of a PartitionName line.")


class Priority(v.Section):
    """The weights of the multifactor priority."""

    fairshare: v.Whole | None = Field(None, description="Default: 10000 once accounts exist.")
    age: v.Whole | None = Field(None, description="Default: 1000 with accounting.")
    job_size: v.Whole | None = Field(None, description="Favours large jobs, unless favor_small.")
    partition: v.Whole | None = Field(None, description="Default: 1000 if any has a priority.")
    qos: v.Whole | None = Field(None, description="Default: 1000 if any QOS has a priority.")
    favor_small: v.Flag | None = Field(None, description="Makes job_size favour small jobs.")
    half_life: v.Time | None = Field(
        None, description="After this time, past usage counts half. Default: 7d."
    )
    max_age: v.Time | None = Field(
        None, description="After this wait, a job has the full age priority. Default: 7d."
    )
