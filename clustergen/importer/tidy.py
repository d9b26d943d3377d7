"""Takes out of a SlurmConfig what a model cannot or should not hold, and says why."""

import re
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, Place, closest, warning
from clustergen.slurm import gres, keys, topology_yaml
from clustergen.slurm.checks.values import sections
from clustergen.slurm.config import (
    OLD_CONTROLLER_KEYS,
    NodeLine,
    Record,
    Setting,
    Settings,
    SlurmConfig,
    controller_entries,
)

_NO_ACTION = "nothing, unless that is not what was meant"
# A removed setting whose meaning lives on: the list that takes it now, and the word.
_SUCCESSORS = {
    ("fastschedule", "2"): ("SlurmdParameters", "config_overrides"),
    ("accountingstorejobcomment", "yes"): ("AccountingStoreFlags", "job_comment"),
}


def dropped(what: str, why: str, place: Place | None, fix: str = _NO_ACTION) -> Finding:
    return warning("import-dropped", f"{what} is left out: {why}", fix, place)


def rewritten(what: str, why: str, place: Place | None) -> Finding:
    return warning("import-rewritten", f"{what}: {why}", _NO_ACTION, place)


def _is_secret(setting: Setting) -> bool:
    name = setting.key.lower()
    is_socket = name == "accountingstoragepass" and setting.value.startswith("/")
    in_url = re.search(r"://[^/@]*:[^/@]*@|pass(word|wd)?=", setting.value, re.I)
    return (name.endswith("pass") and not is_socket) or bool(in_url)


def _why_not(kind: str, setting: Setting, release: str) -> str | None:
    key = keys.find(kind, setting.key)
    if _is_secret(setting):
        return "a model holds no password"
    if key is None and release > keys.RELEASES[-1]:
        return None  # it may be new
    if key is None:
        names = [known.name for known in keys.keys()[kind].values()]
        # A misspelling stays, for `check` to name what was meant.
        return None if closest(setting.key, names, 0.9) else f"Slurm {release} has no such key"
    if (
        key.status(release) == "defunct"
        or key.name == "FrontendName"
        or str(setting) == "FastSchedule=1"
    ):
        return f"Slurm {release} ignores it"
    if key.status(release) != "ok" and not (key.releases and key.releases[0] > release):
        return f"it was removed, and Slurm {release} stops on it"
    return "it is empty" if not setting.value and key.name != "Nodes" else None


def _keys(kind: str, settings: Settings, release: str) -> Iterator[Finding]:
    is_record = kind in ("node", "partition", "nodeset", "poweraction")
    for setting in list(settings)[is_record:]:
        key, last = keys.find(kind, setting.key), settings.get(setting.key)
        if last and setting is not last and not (key and key.repeats(release)):
            shown = setting.key if _is_secret(setting) else str(setting)
            yield dropped(
                shown, f"it is set again at {last.place}, and Slurm keeps the last", setting.place
            )
            settings.put(last)
        elif why := _why_not(kind, setting, release):
            settings.remove(setting.key)
            if heir := _SUCCESSORS.get((setting.key.lower(), setting.value.lower())):
                settings.put(
                    Setting(heir[0], ",".join([*settings.items(heir[0]), heir[1]]), setting.place)
                )
                yield rewritten(f"{setting} becomes {heir[0]}={heir[1]}", why, setting.place)
            else:
                yield dropped(
                    setting.key,
                    why,
                    setting.place,
                    keys.REPLACEMENTS.get(setting.key.lower(), _NO_ACTION),
                )


def _old_names(config: SlurmConfig) -> Iterator[Finding]:
    settings, entries = config.settings, controller_entries(config.settings)
    place = settings.place_of("SlurmctldHost", *OLD_CONTROLLER_KEYS)
    for key in ("SlurmctldHost", *OLD_CONTROLLER_KEYS):
        if (old := settings.get(key)) and key != "SlurmctldHost":
            yield rewritten(f"{old.key} becomes SlurmctldHost", "that is its name now", old.place)
        settings.remove(key)
    for entry in entries:
        settings.add(Setting("SlurmctldHost", entry, place))
    for part in ("Type", "Host", "Port"):
        old, new = settings.get(f"DefaultStorage{part}"), f"AccountingStorage{part}"
        if old and new not in settings:
            settings.remove(old.key)
            kind = "accounting_storage/" if part == "Type" else ""
            settings.put(Setting(new, kind + old.value, old.place))
            yield rewritten(f"{old.key} becomes {new}", "it was removed", old.place)
    select = settings.get("SelectType")
    if select and select.value.endswith("cons_res") and config.release >= "23.11":
        settings.put(select._replace(value="select/cons_tres"))
        yield rewritten(
            f"{select} becomes select/cons_tres", "it was removed in 23.11", select.place
        )


def _default_partition(config: SlurmConfig) -> Iterator[Finding]:
    defaults = [record for record in config.partitions if record.is_on("Default")]
    for record in defaults[:-1]:
        why = f"Slurm takes the last default, {defaults[-1].name}"
        yield dropped(f"Default of {record.name}", why, record.place_of("Default"))
        record.remove("Default")


def _repeated_partitions(config: SlurmConfig) -> Iterator[Finding]:
    last = {record.name: record for record in config.partitions}
    for record in config.partitions:
        if (kept := last[record.name]) is not record:
            why = f"it is defined again at {kept.head.place}, and slurmctld stops on that"
            fix = "check in the model that the later line is the one that was meant"
            yield dropped(f"this line for partition {record.name}", why, record.head.place, fix)
    config.partitions[:] = last.values()


def _unknown_hosts(config: SlurmConfig) -> Iterator[Finding]:
    known = {host for line in config.nodes for host in line.hosts}
    for_static_nodes = [] if config.has_dynamic_nodes else config.gres
    for key, records in (("DownNodes", config.down), ("NodeName", for_static_nodes)):
        for record in records:
            if unknown := [host for host in record.hostlist(key) if host not in known]:
                what = f"what this line says of {hostlist.fold(unknown)}"
                yield dropped(what, "there is no such node", record.place_of(key))


def _unreadable_cores(config: SlurmConfig) -> Iterator[Finding]:
    for record in config.gres:
        if gres.cores(record) is None:
            place = record.place_of("Cores", "CPUs")
            fix = "write it like Cores=0-15, and run `import` again"
            yield dropped("Cores", "it is not a list of numbers and ranges", place, fix)
            record.remove("Cores")
            record.remove("CPUs")


def _down_nodes(config: SlurmConfig) -> Iterator[Finding]:
    down = {host: record for record in config.down for host in record.hostlist("DownNodes")}
    config.nodes[:] = [part for line in config.nodes for part in _split_by_state(line, down)]
    for record in config.down:
        yield rewritten(
            f"{record.head} becomes State and Reason of those nodes",
            "a model has no such line",
            record.head.place,
        )
    config.down.clear()
    vars(config).pop("line_of", None)  # it was worked out from the lines before the split


def _split_by_state(line: NodeLine, down: dict[str, Record]) -> Iterator[NodeLine]:
    if down.keys().isdisjoint(line.hosts):
        yield line
        return
    parts: dict[Record | None, list[str]] = {None: []}
    for host in line.hosts:
        parts.setdefault(down.get(host), []).append(host)
    tables = {key: line.paired(key) for key in ("NodeAddr", "NodeHostname", "BcastAddr")}
    for record, hosts in parts.items():
        part = _part_of(line, hosts, tables)
        if record is not None:
            place = record.head.place
            part.put(Setting("State", record.text("State", "DOWN"), place))
            part.put(Setting("Reason", record.text("Reason", "Set in slurm.conf"), place))
        if hosts:
            yield part


def _part_of(line: NodeLine, hosts: list[str], tables: dict[str, dict[str, str]]) -> NodeLine:
    part = NodeLine(line)
    part.put(line.head._replace(value=hostlist.fold(hosts)))
    for key, table in tables.items():
        if table and (setting := line.get(key)):
            part.put(setting._replace(value=hostlist.fold(table.get(host, host) for host in hosts)))
    return part


def _topology(config: SlurmConfig) -> Iterator[Finding]:
    in_force = config.topologies_in_force
    if config.topologies and in_force is not config.topologies:
        why = f"Slurm {config.release} does not read it"
        yield dropped("topology.yaml", why, config.topologies[0].place)
        config.topologies.clear()
    if config.topology and (config.topologies or not in_force):
        why = "topology.yaml takes its place" if config.topologies else "no TopologyPlugin reads it"
        yield dropped("topology.conf", why, config.topology[0].head.place)
        config.topology.clear()
    for topology in in_force:
        yield from _unmodelled(topology.records)
        for record in topology.records if topology.kind in ("tree", "block") else ():
            yield from () if config.has_dynamic_nodes else _unknown_members(config, record)


def _unmodelled(records: list[Record]) -> Iterator[Finding]:
    for record in list(records):
        if "LinkSpeed" in record:
            yield dropped("LinkSpeed", "Slurm does not use it", record.place_of("LinkSpeed"))
            record.remove("LinkSpeed")
        for key in (key for key in topology_yaml.UNMODELLED if key in record):
            what = f"the torus {record.name} with its regions" if key == "regions" else key
            fix = "go on keeping topology.yaml by hand, and remove topologies from the model"
            yield dropped(what, "a model has no field for it", record.place_of(key), fix)
            record.remove(key)
            if (key == "regions" or not record) and record in records:
                records.remove(record)


def _unknown_members(config: SlurmConfig, record: Record) -> Iterator[Finding]:
    known, hosts = config.line_of, record.hostlist("Nodes")
    if (unknown := [h for h in hosts if h not in known]) and len(unknown) < len(hosts):
        place = record.place_of("Nodes")
        record.put(Setting("Nodes", hostlist.fold(h for h in hosts if h in known), place))
        what = f"{hostlist.fold(unknown)} under {record.name}"
        yield dropped(what, "there is no such node", place)


def tidy(config: SlurmConfig) -> list[Finding]:
    """Changes `config` in place."""
    notes = [*_unknown_hosts(config), *_unreadable_cores(config), *_repeated_partitions(config)]
    notes += [*_down_nodes(config), *_old_names(config)]
    if config.dbd and not config.has_database:
        notes.append(
            dropped(
                "slurmdbd.conf", "slurm.conf does not use slurmdbd", config.dbd.place_of("DbdHost")
            )
        )
        config.dbd = Settings()
    for kind, settings in sections(config):
        notes += _keys(kind, settings, config.release) if kind != "topology.conf" else ()
    config.gres[:] = filter(None, config.gres)
    return [*notes, *_default_partition(config), *_topology(config)]
