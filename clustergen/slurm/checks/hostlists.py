"""Mistyped hostlists. Everything else reads one as naming nothing, so it must not go unreported."""

import re
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, error
from clustergen.slurm.checks.effects import with_effect
from clustergen.slurm.config import Setting, Settings, SlurmConfig

FIX = "write it like gpu[01-04,07]"
KEYS = {
    key.lower(): key
    for key in (
        "NodeName", "NodeAddr", "NodeHostname", "BcastAddr", "Nodes", "AllocNodes", "DownNodes",
        "SuspendExcNodes", "Switches", "File", "Files", "MultipleFiles",
    )
}  # fmt: skip
# Slurm takes cpu(05-08), or a range with a typographic dash, for the name of one host.
_MISTYPED_RANGE = re.compile(r"[^\x00-\x7f]|;|[({][0-9]")


def syntax_error(text: str) -> str | None:
    try:
        hostlist.count(text)
    except hostlist.HostlistError as problem:
        return f"is not a hostlist: {problem}"
    return None


def _problem(key: str, text: str) -> str | None:
    if odd := _MISTYPED_RANGE.search(text):
        return f"is not a hostlist: {odd[0][0]!a} is no part of a name or a range"
    if key in ("NodeName", "DownNodes") and not hostlist.count(text):
        return "names no node"
    return None


def _finding(release: str, setting: Setting, line: Settings, problem: str) -> Finding:
    """Slurm passes over some lists that it cannot read. 22.05 takes most for a single name."""
    head, key = next(iter(line)).key, setting.key
    is_of_gres = key == "NodeName" and ("Name" in line or "AutoDetect" in line)
    runs = is_of_gres or key in ("DownNodes", "AllocNodes") or head in ("NodeSet", "RingName")
    runs |= release == "22.05" and (
        key in ("SuspendExcNodes", "BcastAddr") or (head, key) == ("SwitchName", "Nodes")
    )
    # From 26.11, a closing bracket that nothing opened becomes part of the name.
    runs |= release >= "26.11" and setting.value.count("]") > setting.value.count("[")
    message = f"{key}={setting.value[:60]!r} {problem}"
    finding = error("bad-value", message, FIX, setting.place)
    return with_effect(finding, stops=False) if runs else finding


def malformed(release: str, setting: Setting, line: Settings) -> Iterator[Finding]:
    if problem := syntax_error(setting.value):
        yield _finding(release, setting, line, problem)


def mistyped_hostlists(config: SlurmConfig) -> Iterator[Finding]:
    """For hand-written files. A model's own hostlists are checked as it loads."""
    records = (*config.nodes, *config.partitions, *config.node_sets, *config.down)
    for settings in (config.settings, *records, *config.gres, *config.topology_records):
        for setting in settings:
            key = KEYS.get(setting.key.lower())
            if key and (problem := syntax_error(setting.value) or _problem(key, setting.value)):
                yield _finding(config.release, setting._replace(key=key), settings, problem)
