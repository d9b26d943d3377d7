"""Power saving, whose mistakes Slurm only logs."""

from collections.abc import Iterator

from clustergen.findings import Finding, did_you_mean, first_few, warning
from clustergen.slurm.config import Record, SlurmConfig


def exceptions(config: SlurmConfig) -> Iterator[Finding]:
    settings = config.settings
    # A group of nodes may end in :N, for how many of them stay up.
    names = (name.partition(":")[0] for name in _excluded_nodes(config))
    known = {*config.line_of, *(node_set.name for node_set in config.node_sets), "ALL"}
    if (unknown := [name for name in names if name not in known]) and not config.has_dynamic_nodes:
        yield warning(
            "power-saving",
            f"SuspendExcNodes names {first_few(unknown, 3)}, which no node is called, so Slurm may "
            "power down what was to stay up",
            "correct the name, or remove it",
            config.place_of("SuspendExcNodes"),
        )
    partitions = [partition.name for partition in config.partitions]
    for name in (name for name in settings.items("SuspendExcParts") if name not in partitions):
        message = f"SuspendExcParts names {name}, which is not a partition"
        fix = did_you_mean(name, partitions, "remove it")
        yield warning("power-saving", message, fix, config.place_of("SuspendExcParts"))


def programs(config: SlurmConfig) -> Iterator[Finding]:
    """rules.toml has this for the cluster's SuspendTime. A partition or a node can set one too."""
    missing = [key for key in ("SuspendProgram", "ResumeProgram") if key not in config.settings]
    if not missing or (config.settings.number("SuspendTime") or 0) > 0:
        return
    for line in (*config.partitions, *config.nodes):
        if (line.number("SuspendTime") or 0) > 0:
            message = f"without a {missing[0]}, Slurm ignores the SuspendTime of {line.name}"
            fix = "set both SuspendProgram and ResumeProgram (in a model, under power_saving)"
            yield warning("power-saving", message, fix, line.place_of("SuspendTime"))


def _excluded_nodes(config: SlurmConfig) -> list[str]:
    return Record(config.settings.all("SuspendExcNodes")).hostlist("SuspendExcNodes")


CHECKS = (exceptions, programs)
