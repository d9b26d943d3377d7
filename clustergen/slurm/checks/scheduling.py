"""Cluster-wide settings that contradict each other or silently do nothing."""

import re
from collections.abc import Iterator

from clustergen.findings import Finding, error, warning
from clustergen.slurm.checks.effects import fatal
from clustergen.slurm.config import SlurmConfig

_WEIGHTS = tuple(f"PriorityWeight{f}" for f in ("Fairshare", "Age", "JobSize", "Partition", "QOS"))


def priority_weights(config: SlurmConfig) -> Iterator[Finding]:
    settings = config.settings
    for key in _WEIGHTS:
        weight, place = settings.number(key), config.place_of(key)
        if not weight:
            continue
        if config.priority_type == "basic":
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
        yield fatal(error("needs-accounting", message, fix, place("AccountingStorageTRES")))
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


def suspension_by_qos(config: SlurmConfig) -> Iterator[Finding]:
    settings = config.settings
    suspends = "qos" in settings.text("PreemptType") and "suspend" in settings.words("PreemptMode")
    if suspends and any(line.amount("gpu") for line in config.nodes):
        yield warning(
            "suspend-keeps-gpus",
            "a suspended job keeps its GPUs, so a QOS that preempts it can never take one",
            "use PreemptMode=REQUEUE or CANCEL for the QOS whose jobs have GPUs",
            config.place_of("PreemptMode"),
        )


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
    suspension_by_qos,
    health_check,
)
