"""Cluster-wide settings that contradict each other or silently do nothing."""

import re
from collections.abc import Iterator

from clustergen.findings import Finding, error, warning
from clustergen.slurm.config import SlurmConfig

_WEIGHTS = tuple(f"PriorityWeight{f}" for f in ("Fairshare", "Age", "JobSize", "Partition", "QOS"))
_UNITS = {"cr_cpu", "cr_core", "cr_socket", "cr_memory"}
_UNITS |= {f"{unit}_memory" for unit in ("cr_cpu", "cr_core", "cr_socket")}


def priority_weights(config: SlurmConfig) -> Iterator[Finding]:
    settings = config.settings
    default = "multifactor" if config.release >= "23.11" else "basic"
    for key in _WEIGHTS:
        weight, place = settings.number(key), config.place_of(key)
        if not weight:
            continue
        if "basic" in settings.text("PriorityType", default):
            message = f"{key} does nothing under priority/basic"
            yield warning("weight-ignored", message, "use priority/multifactor", place)
        elif key in _WEIGHTS[:2] and not config.has_database:
            message = f"Slurm zeroes {key} when there is no slurmdbd"
            yield warning("weight-ignored", message, "turn accounting on, or remove it", place)
        elif weight < 100:
            message = f"{key}={weight} times a factor below 1 is cut to at most {weight} levels"
            yield warning("weight-tiny", message, "use 1000 or more", place)
    if settings.number("PriorityWeightJobSize") and "PriorityFavorSmall" not in settings:
        yield warning(
            "job-size-favors-large",
            "the job size weight favours large jobs",
            "say which is meant: favor_small (PriorityFavorSmall) yes or no",
            config.place_of("PriorityWeightJobSize"),
        )


def enforcement(config: SlurmConfig) -> Iterator[Finding]:
    enforced = config.settings.words("AccountingStorageEnforce")
    if enforced and not config.has_database:
        yield error(
            "needs-accounting",
            "AccountingStorageEnforce refuses every job when there is no slurmdbd",
            "turn accounting on, or remove it",
            config.place_of("AccountingStorageEnforce"),
        )
    if config.has_database and config.settings.number("PriorityWeightFairshare") and not enforced:
        yield warning(
            "shares-not-enforced",
            "users without an account can still submit, outside fair-share and every limit",
            "declare accounts, or set AccountingStorageEnforce=associations,limits,qos",
            config.place_of("PriorityWeightFairshare"),
        )


def tracked_tres(config: SlurmConfig) -> Iterator[Finding]:
    tracked, place = config.settings.words("AccountingStorageTRES"), config.place_of
    extra = sorted(name for name in tracked if "/" in name and name != "fs/disk")
    if extra and not config.has_database:
        message = f"slurmctld stops when it is to track {extra[0]} without slurmdbd"
        fix = "turn accounting on, or remove AccountingStorageTRES"
        yield error("needs-accounting", message, fix, place("AccountingStorageTRES"))
    for name in sorted(tracked):
        if not re.fullmatch(
            r"cpu|mem|energy|node|billing|vmem|pages|(gres|license|bb|fs|ic)/.+", name
        ):
            message = f"{name} is not a TRES, and slurmctld stops on it"
            fix = f"write its kind too, as in gres/{name}"
            yield error("bad-value", message, fix, place("AccountingStorageTRES"))
    has_gpus = any(line.amount("gpu") for line in config.nodes)
    if config.has_database and has_gpus and "gres/gpu" not in tracked:
        yield warning(
            "gpus-not-accounted",
            "GPU use is not recorded, so GPU limits and billing have nothing to count",
            "add gres/gpu to AccountingStorageTRES",
            place("AccountingStorageTRES", "AccountingStorageType"),
        )


def selection(config: SlurmConfig) -> Iterator[Finding]:
    units = config.settings.words("SelectTypeParameters") & _UNITS
    place = config.place_of("SelectTypeParameters", "SelectType")
    if len(units) > 1:
        message = f"SelectTypeParameters has {len(units)} units of allocation"
        yield error("conflicting-keys", message, "keep one, such as CR_Core_Memory", place)
    elif config.select_type == "linear" and units - {"cr_memory"}:
        message = "select/linear gives out whole nodes, and stops on a smaller unit"
        yield error("conflicting-keys", message, "use select/cons_tres, or CR_Memory", place)
    elif config.select_type != "linear" and units == {"cr_memory"}:
        message = "CR_Memory alone is for select/linear, and slurmctld stops on it"
        yield error("conflicting-keys", message, "use CR_Core_Memory", place)
    tree = "tree" in config.settings.text("TopologyPlugin")
    if config.select_type == "linear" and tree and config.release >= "24.05":
        message = f"Slurm {config.release} stops on select/linear with topology/tree"
        yield error("conflicting-keys", message, "use select/cons_tres", place)


def preemption(config: SlurmConfig) -> Iterator[Finding]:
    kind = config.settings.text("PreemptType", "none").rpartition("/")[2]
    modes = config.settings.words("PreemptMode") - {"off", "within", "priority"}
    place = config.place_of("PreemptMode", "PreemptType")
    if kind == "none" and modes - {"gang"}:
        message = "PreemptMode is set without a PreemptType, and Slurm stops on it"
        yield error("preemption", message, "set PreemptType, or remove the mode", place)
    elif kind != "none" and not modes - {"gang"}:
        message = "PreemptType is set without a PreemptMode, and Slurm stops on it"
        yield error("preemption", message, "set PreemptMode=REQUEUE or CANCEL", place)
    elif len(modes - {"gang"}) > 1:
        yield error("preemption", "PreemptMode has two ways to preempt", "keep one", place)
    for settings in (config.settings, *config.partitions):
        if "suspend" in settings.words("PreemptMode") and "gang" not in modes:
            message = "only gang scheduling resumes a suspended job"
            fix = "set the cluster's PreemptMode=SUSPEND,GANG"
            yield error("preemption", message, fix, settings.place_of("PreemptMode"))


def containment(config: SlurmConfig) -> Iterator[Finding]:
    settings = config.settings
    killed = "overmemorykill" in settings.words("JobAcctGatherParams")
    if killed and config.cgroup.is_on("ConstrainRAMSpace"):
        message = "slurmd stops on OverMemoryKill together with ConstrainRAMSpace"
        yield error("conflicting-keys", message, "keep one", config.place_of("JobAcctGatherParams"))
    if settings.words("PrologFlags") >= {"contain", "nohold"}:
        message = "Slurm stops on PrologFlags with both Contain and NoHold"
        yield error("conflicting-keys", message, "keep one", config.place_of("PrologFlags"))
    if "PropagateResourceLimits" in settings and "PropagateResourceLimitsExcept" in settings:
        message = "PropagateResourceLimits and PropagateResourceLimitsExcept exclude each other"
        place = config.place_of("PropagateResourceLimits")
        yield error("conflicting-keys", message, "keep one", place)


def health_check(config: SlurmConfig) -> Iterator[Finding]:
    settings = config.settings
    at_start = settings.words("HealthCheckNodeState") & {"start_only", "reboot_only"}
    timed = settings.number("HealthCheckInterval")
    if "HealthCheckProgram" in settings and not (timed or at_start):
        yield warning(
            "health-check-idle",
            "HealthCheckProgram never runs while HealthCheckInterval is 0",
            "set HealthCheckInterval=300",
            config.place_of("HealthCheckProgram"),
        )


CHECKS = (
    priority_weights,
    enforcement,
    tracked_tres,
    selection,
    preemption,
    containment,
    health_check,
)
