"""Applies the rules of rules.toml."""

from collections.abc import Iterator

from clustergen.findings import Finding, error, warning
from clustergen.slurm import gres, keys, rules
from clustergen.slurm.checks.effects import fatal, with_effect
from clustergen.slurm.checks.values import sections
from clustergen.slurm.config import Setting, Settings, SlurmConfig

LUA_FUNCTIONS = ("slurm_job_submit", "slurm_job_modify")


def _broken(section: str, config: SlurmConfig) -> Iterator[tuple[Setting, rules.Rule]]:
    table, read = rules.by_key(section, config.release), set(gres.that_reach_a_node(config))
    for kind, settings in sections(config):
        if kind == "gres.conf" and settings not in read:
            continue
        for setting in settings:
            for rule in table.get((kind, setting.key.lower()), ()):
                key = keys.find(kind, setting.key) or keys.find("slurm.conf", setting.key)
                if not key or key.status(config.release) != "ok":
                    continue
                if key.repeats(config.release) and kind == "slurm.conf":
                    if rule.holds(config, Settings([*settings, setting])):
                        yield setting, rule
                elif setting is settings.get(setting.key) and rule.holds(config, settings):
                    yield setting, rule


def value_rules(config: SlurmConfig) -> Iterator[Finding]:
    for setting, rule in _broken("rule", config):
        shown = setting.value[:60] if setting.value.isprintable() else ascii(setting.value[:60])
        problem = rule.problem.replace("{setting}", f"{setting.key}={shown}")
        if rule.effect == "warning":
            yield warning(rule.code, problem, rule.fix, setting.place)
        else:
            yield with_effect(
                error(rule.code, problem, rule.fix, setting.place), rule.effect == "stops"
            )


def needed_files(config: SlurmConfig) -> Iterator[tuple[Setting, str]]:
    """Each setting whose plugin reads a file beside slurm.conf, with the name of that file."""
    cluster_wide = SlurmConfig(config.release, settings=config.settings)
    yield from ((setting, rule.file) for setting, rule in _broken("needs", cluster_wide))
    if config.reads_topology_conf and (plugin := config.settings.get("TopologyPlugin")):
        yield plugin, "topology.conf"


def files_beside(config: SlurmConfig) -> Iterator[Finding]:
    """For hand-written files."""
    there = config.other_files
    if there is None:
        return
    for setting, name in needed_files(config):
        if name not in there:
            message = f"{setting} reads {name}, and Slurm stops where that is not beside slurm.conf"
            yield fatal(
                error("needs-file", message, "copy it here, or remove the plugin", setting.place)
            )
        elif name == "job_submit.lua":
            for function in (f for f in LUA_FUNCTIONS if f not in there[name]):
                message = f"{name} lacks the function {function}, and slurmctld stops on that"
                fix = "add it; return slurm.SUCCESS will do"
                yield error("bad-script", message, fix, setting.place)


CHECKS = (value_rules, files_beside)
