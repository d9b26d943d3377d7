"""Nodes that come and go: power saving, and dynamic nodes."""

from typing import Annotated

from pydantic import Field

from clustergen.model import values as v

_Rate = Annotated[int, v.whole(0, 65533)]


class PowerAction(v.Section):
    program: v.Line = Field(description="Its whole path, and any arguments.")
    location: Annotated[str, *v.choice("slurmctld", "slurmd")] = v.optional(
        "slurmctld", "Which daemon runs it."
    )


class PowerSaving(v.Section):
    """Slurm powers idle nodes down, and up again for a job. The programs are the site's own."""

    suspend_time: v.Time | None = v.unset("How long a node is idle before it is powered down.")
    suspend_program: v.Line | None = v.unset(
        "Powers nodes down: a path on the controller, or one of actions."
    )
    resume_program: v.Line | None = v.unset(
        "Powers nodes up: a path on the controller, or one of actions."
    )
    resume_fail_program: v.Line | None = v.unset("For nodes that did not come up.")
    suspend_timeout: v.Time | None = v.unset(
        "How long a node may take to power down. Default: 30s."
    )
    resume_timeout: v.Time | None = v.unset("How long a node may take to power up. Default: 60s.")
    suspend_rate: _Rate | None = v.unset("Nodes a minute; 0 is any. Default: 60.")
    resume_rate: _Rate | None = v.unset("Nodes a minute; 0 is any. Default: 300.")
    exclude_nodes: v.Hosts | None = v.unset(
        "Node groups or hostlists that stay up, as controllers and login hosts do."
    )
    exclude_partitions: v.Names = v.optional(
        list, "The nodes of these partitions are never powered down."
    )
    actions: dict[v.Name, PowerAction] = v.optional(
        dict, "Slurm's PowerAction lines (26.05), by name."
    )


class DynamicNodes(v.Section):
    """Nodes that are not declared, and join with `slurmd -Z`. `apply` never contacts them."""

    max_nodes: Annotated[int, v.whole(1, 65536)] = Field(
        description="MaxNodeCount: the declared nodes and the dynamic ones together."
    )
    gpus: v.Names = v.optional(list, "The types of their GPUs, for GresTypes and accounting.")
    autodetect: v.Flag = v.optional(False, "They find their GPUs with AutoDetect=nvml.")
    gres_conf: list[v.Conf] = v.optional(
        list, "Their lines of gres.conf. One with no NodeName reaches declared nodes too."
    )
