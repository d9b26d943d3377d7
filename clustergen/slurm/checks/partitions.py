"""Partition lines: members, defaults, limits and billing."""

import itertools
import re
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, closest, did_you_mean, error, warning
from clustergen.slurm.checks.effects import with_effect
from clustergen.slurm.config import Record, Settings, SlurmConfig
from clustergen.slurm.times import is_longer, parse_time

_BUILT_IN_TRES = {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"}
# Of a unit, Slurm reads the first letter.
_WEIGHT = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(E[-+]?[0-9]{1,2})?([KMGTP][A-Z]*)?"
_MEMORY_DEFAULTS = ("DefMemPerCPU", "DefMemPerNode", "DefMemPerGPU")


def unknown_nodes(config: SlurmConfig, record: Record, what: str) -> Iterator[Finding]:
    _, unknown = config.members(record)
    if unknown:
        names = hostlist.fold(unknown)
        group = closest(unknown[0], {line.group for line in config.nodes}, 0.8)
        hint = f"did you mean the group {group}? If not, " if group else ""
        grouped = all(line.group for line in config.nodes)
        yield error(
            "unknown-node",
            f'{what} "{record.name}" names {names}, which no '
            f"{'node group' if grouped else 'NodeName line'} defines",
            f"{hint}add {names} to {'a group under nodes' if grouped else 'a NodeName line'}, "
            "or remove it here",
            record.place_of("Nodes"),
            unknown,
        )


def members(config: SlurmConfig) -> Iterator[Finding]:
    for partition in config.partitions:
        yield from unknown_nodes(config, partition, "partition")


def names(config: SlurmConfig) -> Iterator[Finding]:
    seen = set()
    known = {partition.name for partition in config.partitions}
    for partition in config.partitions:
        name, place = partition.name, partition.head.place
        if name.upper() == "DEFAULT":
            message = f'Slurm reads a partition named "{name}" as defaults for the others'
            yield error("reserved-name", message, "rename it, say to main", place)
        if name in seen:
            message = f'partition "{name}" is defined a second time, and slurmctld stops on it'
            yield error("duplicate-partition", message, "merge the two, or rename one", place)
        seen.add(name)
        other = partition.text("Alternate")
        if other and other not in known:
            yield error(
                "unknown-partition",
                f'partition "{name}" falls back on "{other}", which is not defined',
                did_you_mean(other, known, "remove Alternate"),
                partition.place_of("Alternate"),
            )


def default_partition(config: SlurmConfig) -> Iterator[Finding]:
    defaults = [partition for partition in config.partitions if partition.is_on("Default")]
    for partition in defaults[1:]:
        yield error(
            "two-default-partitions",
            f'"{partition.name}" and "{defaults[0].name}" are both the default; the last would win',
            "keep one",
            partition.place_of("Default"),
        )
    if not config.partitions:
        message = "the cluster has no partition, so no job can be submitted"
        stops = True if config.release == "22.05" else None
        yield with_effect(error("no-partitions", message, "add one", config.place), stops)
    elif not defaults:
        yield warning(
            "no-default-partition",
            "no partition is the default, so a job that names none is refused",
            "mark one as the default",
            config.partitions[0].head.place,
        )


def limits(config: SlurmConfig) -> Iterator[Finding]:
    for line in config.partitions:
        usual, longest = parse_time(line.text("DefaultTime")), parse_time(line.text("MaxTime"))
        if usual is not None and longest is not None and is_longer(usual, longest):
            yield error(
                "default-over-limit",
                f'the default time of "{line.name}" is over its limit of {line.text("MaxTime")}',
                "lower the default or raise the limit",
                line.place_of("DefaultTime"),
            )
        for what in ("Accounts", "Qos"):
            if line.text(f"Allow{what}", "ALL").upper() != "ALL" and f"Deny{what}" in line:
                message = f'"{line.name}" has Allow{what}, so Slurm ignores its Deny{what}'
                yield error("conflicting-keys", message, "keep one", line.place_of(f"Deny{what}"))


def _defaults_of(config: SlurmConfig, partition: Record) -> Iterator[tuple[str, Settings]]:
    """Each with the line that gives it. A partition's default memory replaces the cluster's."""
    has_memory = any(key in partition for key in _MEMORY_DEFAULTS)
    for key in (*_MEMORY_DEFAULTS, "DefCpuPerGPU"):
        if key in partition:
            yield key, partition
        elif key in config.settings and not (has_memory and key in _MEMORY_DEFAULTS):
            has_gpus = any(line.amount("gpu") for line in config.members(partition)[0])
            if has_gpus or not key.endswith("GPU"):
                yield key, config.settings


def defaults_fit(config: SlurmConfig) -> Iterator[Finding]:
    for partition in config.partitions:
        lines, _ = config.members(partition)
        for key, settings in _defaults_of(config, partition) if lines else ():
            if key == "DefCpuPerGPU":
                sizes = [(line.layout.cpus, line.usable_cpus) for line in lines]
            elif all("RealMemory" in line for line in lines):
                sizes = [(line.number("RealMemory") or 1, line.usable_memory) for line in lines]
            else:
                continue
            whole, most = map(max, zip(*sizes, strict=True))
            if (wanted := settings.number(key) or 0) > max(most, 1):
                # Our own default follows the declaration, even while an exception is in force.
                is_excepted = any(line.declared and line.declared.reason for line in lines)
                is_ours = not any(setting.place for setting in settings.all(key))
                yield (warning if (is_excepted and is_ours) or wanted <= whole else error)(
                    "default-over-limit",
                    f'{key}={settings.text(key)} is more than any node of "{partition.name}" has '
                    "for jobs, so a job that relies on it never runs",
                    f"lower it to {most} or less",
                    settings.place_of(key),
                )


def default_memory_within_its_limit(config: SlurmConfig) -> Iterator[Finding]:
    """rules.toml compares the two on one line. Here one is the cluster's, and one a partition's."""
    for partition, unit in itertools.product(config.partitions, ("CPU", "Node")):
        default, limit = f"DefMemPer{unit}", f"MaxMemPer{unit}"
        source = dict(_defaults_of(config, partition)).get(default)
        has_limit = any(f"MaxMemPer{one}" in partition for one in ("CPU", "Node"))
        bound = partition if has_limit else config.settings
        wanted = source.number(default) if source is not None and source is not bound else None
        if 0 < (most := bound.number(limit) or 0) < (wanted or 0):
            yield warning(
                "default-over-limit",
                f'in "{partition.name}", {default}={wanted} is over {limit}={most}',
                "give the partition a default that is within its limit",
                partition.place_of(default, limit),
            )


def suspended_gpus(config: SlurmConfig) -> Iterator[Finding]:
    if "partition_prio" not in config.settings.text("PreemptType"):
        return
    top = max((partition.number("PriorityTier") or 1 for partition in config.partitions), default=1)
    for partition in (one for one in config.partitions if (one.number("PriorityTier") or 1) < top):
        source = partition if "PreemptMode" in partition else config.settings
        has_gpus = any(line.amount("gpu") for line in config.members(partition)[0])
        if has_gpus and "suspend" in source.words("PreemptMode"):
            yield warning(
                "suspend-keeps-gpus",
                f'a suspended job of "{partition.name}" keeps its GPUs, so a higher tier can '
                "never take one by preemption",
                "use PreemptMode=REQUEUE or CANCEL where there are GPUs",
                source.place_of("PreemptMode"),
            )


def memory_default(config: SlurmConfig) -> Iterator[Finding]:
    if "memory" not in config.settings.text("SelectTypeParameters").lower():
        return
    for partition in config.partitions:
        set_somewhere = any(k in s for k in _MEMORY_DEFAULTS for s in (partition, config.settings))
        if config.members(partition)[0] and not set_somewhere:
            yield warning(
                "no-memory-default",
                f'a job in "{partition.name}" that names no memory takes all of its node\'s',
                "set a default memory per CPU",
                partition.head.place,
            )


def tres_weights(config: SlurmConfig) -> Iterator[Finding]:
    tracked = _BUILT_IN_TRES | config.settings.words("AccountingStorageTRES")
    lists = [(partition.get("TRESBillingWeights"), True) for partition in config.partitions]
    lists += [(line.get("TRESWeights"), True) for line in config.nodes]
    lists.append((config.settings.get("PriorityWeightTRES"), config.priority_type != "basic"))
    for setting, stops in ((setting, stops) for setting, stops in lists if setting):
        for item in filter(None, setting.value.split(",")):
            name, _, weight = item.partition("=")
            if name.lower() not in tracked:
                yield with_effect(
                    error(
                        "untracked-tres",
                        f"{setting.key} weighs {name!r}, which is not tracked",
                        did_you_mean(
                            name, tracked, "add it to AccountingStorageTRES (needs slurmdbd)"
                        ),
                        setting.place,
                    ),
                    stops,
                )
            elif not re.fullmatch(_WEIGHT, weight.upper()):
                message = f"{setting.key} gives {name} the weight {weight!r}, which is not a number"
                yield with_effect(
                    error("bad-value", message, "write it like CPU=1,Mem=0.25G", setting.place),
                    stops,
                )


def gpus_billed(config: SlurmConfig) -> Iterator[Finding]:
    if not (config.has_database and config.settings.number("PriorityWeightFairshare")):
        return
    for partition in config.partitions:
        has_gpus = any(line.amount("gpu") for line in config.members(partition)[0])
        if has_gpus and "gres/gpu" not in partition.text("TRESBillingWeights").lower():
            yield warning(
                "gpus-not-billed",
                f'fair-share counts no GPU use in "{partition.name}"',
                "give GRES/gpu a weight in TRESBillingWeights",
                partition.place_of("TRESBillingWeights"),
            )


CHECKS = (
    members,
    names,
    default_partition,
    limits,
    defaults_fit,
    default_memory_within_its_limit,
    suspended_gpus,
    memory_default,
    tres_weights,
    gpus_billed,
)
