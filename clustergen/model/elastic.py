"""Nodes that come and go: power saving, and dynamic nodes."""

from typing import Annotated

from pydantic import Field

from clustergen.model import values as v

_Rate = Annotated[int, v.whole(0, 65533)]


class PowerAction(v.Section):
    program: v.Line = Field(description="Its whole path, and any arguments.")
    location: Annotated[str, *v.choice("slurmctld", "slurmd")] = Field(
        "slurmctld", description="Which daemon runs it."
    )


class PowerSaving(v.Section):
    """Slurm powers idle nodes down, and up again for a job. The programs are the site's own."""

    suspend_time: v.Time | None = Field(
        None, description="How long a node is idle before it is powered down."
    )
    suspend_program: v.Line | None = Field(
        None, description="Powers nodes down: a path on the controller, or one of actions."
    )
    resume_program: v.Line | None = Field(
        None, description="Powers nodes up: a path on the controller, or one of actions."
    )
    resume_fail_program: v.Line | None = Field(None, description="For nodes that did not come up.")
    suspend_timeout: v.Time | None = Field(
        None, description="How long a node may take to power down. Default: 30s."
    )
    resume_timeout: v.Time | None = Field(
        None, description="How long a node may take to power up. Default: 60s."
    )
    suspend_rate: _Rate | None = Field(None, description="Nodes a minute; 0 is any. Default: 60.")
    resume_rate: _Rate | None = Field(None, description="Nodes a minute; 0 is any. Default: 300.")
    exclude_nodes: v.Hosts | None = Field(
        None,
        description="Node groups or hostlists that stay up, as controllers and login hosts do.",
    )
    exclude_partitions: v.Names = Field(default_factory=list, description="Their nodes stay up.")
    actions: dict[v.Name, PowerAction] = Field(
        default_factory=dict, description="Slurm's PowerAction lines (26.05), by name."
    )


class DynamicNodes(v.Section):
    """Nodes that are not declared, and join with `slurmd -Z`. `apply` never contacts them."""

    max_nodes: Annotated[int, v.whole(1, 65536)] = Field(
        description="MaxNodeCount: the declared nodes and the dynamic ones together."
    )
    gpus: v.Names = Field(
        default_factory=list, description="The types of their GPUs, for GresTypes and accounting."
    )
    autodetect: v.Flag = Field(False, description="They find their GPUs with AutoDetect=nvml.")
    gres_conf: list[v.Conf] = Field(
        default_factory=list,
        description="Their lines of gres.conf. One with no NodeName reaches declared nodes too.",
    )
