"""What `scontrol update` has changed in the running slurmctld, beside what its files say."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Mapping

from clustergen import hostlist
from clustergen.host.spec.observed import ControllerState
from clustergen.slurm.config import Record, Setting, SlurmConfig
from clustergen.slurm.differences import Difference, partition_list_change
from clustergen.slurm.times import UNLIMITED, is_longer, parse_time


def _names(text: str) -> Hashable:
    return frozenset(text.lower().replace('"', "").split(",")) - {"", "all", "n/a"}


def _minutes(text: str) -> Hashable:
    seconds = parse_time(text)
    return seconds if seconds in (None, UNLIMITED) else -(-(seconds or 0) // 60)


def _number(text: str) -> Hashable:
    return int(text) if text.isdecimal() else None


def _switch(text: str) -> Hashable:
    return Setting("", text).is_on


def _preemption(text: str) -> Hashable:
    modes = {"suspend" if word == "on" else word for word in text.lower().split(",")}
    return frozenset(modes & {"cancel", "requeue", "suspend"})


# scontrol's name of each key, what it shows for one that is not set, and how both are compared.
_PARTITION_KEYS: dict[str, tuple[str, Callable[[str], Hashable]]] = {
    "AllowGroups": ("ALL", _names),
    "AllowAccounts": ("ALL", _names),
    "AllowQos": ("ALL", _names),
    "DenyAccounts": ("", _names),
    "DenyQos": ("", _names),
    "QoS": ("N/A", _names),
    "MaxTime": ("UNLIMITED", _minutes),
    "DefaultTime": ("NONE", _minutes),
    "MaxNodes": ("UNLIMITED", _number),
    "MinNodes": ("0", _number),
    "MaxCPUsPerNode": ("UNLIMITED", _number),
    "PriorityTier": ("1", _number),
    "PriorityJobFactor": ("1", _number),
    "GraceTime": ("0", _number),
    "Default": ("NO", _switch),
    "Hidden": ("NO", _switch),
    "RootOnly": ("NO", _switch),
    "ReqResv": ("NO", _switch),
    "LLN": ("NO", _switch),
    "PreemptMode": ("OFF", _preemption),
    "TRESBillingWeights": ("", _names),
}
# scontrol shows the cluster's value where a partition has none, so only a partition's own counts.
_IF_DECLARED = ("DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode")


def _as_written(config: SlurmConfig, partition: Record) -> dict[str, str]:
    """What scontrol shows of this partition once slurmctld has read the files."""
    values = {key: partition.text(key, unset) for key, (unset, _) in _PARTITION_KEYS.items()}
    for key in ("PriorityTier", "PriorityJobFactor"):
        values[key] = partition.text(key, partition.text("Priority", "1"))
    if partition.text("PreemptMode", "cluster").lower() == "cluster":
        values["PreemptMode"] = config.settings.text("PreemptMode", "OFF")
    for kind in ("Accounts", "Qos"):  # Slurm ignores the second of the two lists
        if f"Allow{kind}" in partition:
            del values[f"Deny{kind}"]
    defaults = [one.name for one in config.partitions if one.is_on("Default")]
    values["Default"] = "YES" if defaults[-1:] == [partition.name] else "NO"
    usual, most = parse_time(values["DefaultTime"]), parse_time(values["MaxTime"])
    if usual is not None and most is not None and is_longer(usual, most):
        del values["DefaultTime"]  # Slurm drops it
    return values


def _of_partition(
    config: SlurmConfig, partition: Record, shown: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Each key that differs, with its present value and that of the files."""
    for key, written in _as_written(config, partition).items():
        unset, meaning = _PARTITION_KEYS[key]
        now = shown.get(key, unset)
        if meaning(now) != meaning(written):
            yield key, now, written
    for key in _IF_DECLARED:
        if partition.number(key) and _number(shown.get(key, "")) != partition.number(key):
            yield key, shown.get(key, ""), partition.text(key)
    members, listed = set(config.nodes_of(partition)), shown.get("Nodes", "ALL")
    present = set(hostlist.expand(listed.replace("(null)", ""))).intersection(config.line_of)
    if listed != "ALL" and present != members.intersection(config.line_of):
        yield "Nodes", listed, partition.text("Nodes")


def _partitions(controller: ControllerState, config: SlurmConfig) -> Iterator[Difference]:
    shown = controller.partition_settings
    if not shown or "keeppartinfo" in config.settings.words("ReconfigFlags"):
        return
    for partition in config.partitions:
        name = partition.name
        if name not in shown:
            gone = partition_list_change("add", name)
            yield gone._replace(text=f"{gone.text}, which was deleted with scontrol")
            continue
        for key, now, written in _of_partition(config, partition, shown[name]):
            text = f"partition {name}: {key} {now or 'unset'} -> {written or 'unset'}"
            keys = (("partition", key.lower()),)
            text += " (it was changed with scontrol)"
            yield Difference("partition", key.lower(), text, (name,), keys, now, written)


def _nodes(controller: ControllerState, config: SlurmConfig) -> Iterator[Difference]:
    changed: dict[tuple[str, str, str], list[str]] = {}
    for name, view in (controller.nodes or {}).items():
        line = config.line_of.get(name)
        if line is None or any("DYNAMIC" in flag for flag in view.flags):
            continue
        weight = line.number("Weight") if "Weight" in line else 1
        if None not in (view.weight, weight) and view.weight != weight:
            changed.setdefault(("Weight", str(view.weight), str(weight)), []).append(name)
        features = line.text("Features") or line.text("Feature")
        is_ours = view.features is not None and "NodeFeaturesPlugins" not in config.settings
        if is_ours and _names(view.features or "") != _names(features):
            changed.setdefault(("Features", view.features or "", features), []).append(name)
    for (key, now, written), names in changed.items():
        text = f"{hostlist.fold(names)}: {key} {now or 'unset'} -> {written or 'unset'}"
        text += " (it was changed with scontrol)"
        keys = (("node", key.lower()),)
        yield Difference("node", key.lower(), text, tuple(names), keys, now, written)


def differences(controller: ControllerState, config: SlurmConfig) -> list[Difference]:
    """`config` is what slurmctld has read. Reading it again takes each of these back."""
    return [*_partitions(controller, config), *_nodes(controller, config)]


def as_it_runs(config: SlurmConfig, found: list[Difference]) -> SlurmConfig:
    """The files, with the partitions as they were changed by hand."""
    partitions = {partition.name: Record(partition) for partition in config.partitions}
    for one in (one for one in found if one.subject == "partition" and one.key != "add"):
        partitions[one.names[0]].put(Setting(one.key, one.old))
    return dataclasses.replace(config, partitions=list(partitions.values())) if found else config
