"""Takes out of a SlurmConfig what a model cannot or should not hold, and says why."""

import re
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, Place, closest, warning
from clustergen.slurm import keys
from clustergen.slurm.checks.values import sections
from clustergen.slurm.config import (
    OLD_CONTROLLER_KEYS,
    NodeLine,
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
    if key is None:
        names = [known.name for known in keys.keys()[kind].values()]
        # A misspelling stays, for `check` to name what was meant.
        return None if closest(setting.key, names, 0.9) else f"Slurm {release} has no such key"
    if key.status(release) == "defunct" or key.name == "FrontendName":
        return f"Slurm {release} ignores it"
    if key.status(release) != "ok" and not (key.releases and key.releases[0] > release):
        return f"it was removed, and Slurm {release} stops on it"
    return "it is empty" if not setting.value and key.name != "Nodes" else None


def _keys(kind: str, settings: Settings, release: str) -> Iterator[Finding]:
    is_record = kind in ("node", "partition", "nodeset")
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


def _down_nodes(config: SlurmConfig) -> Iterator[Finding]:
    for record in config.down:
        down, lines = set(record.hostlist("DownNodes")), []
        for line in config.nodes:
            parts = ([h for h in line.hosts if (h in down) == side] for side in (False, True))
            lines += [_part_of(line, hosts) for hosts in parts if hosts] or [line]
            if down.intersection(lines[-1].hosts):
                lines[-1].put(Setting("State", record.text("State", "DOWN"), record.head.place))
                lines[-1].put(
                    Setting("Reason", record.text("Reason", "Set in slurm.conf"), record.head.place)
                )
        config.nodes[:] = lines
        yield rewritten(
            f"{record.head} becomes State and Reason of those nodes",
            "a model has no such line",
            record.head.place,
        )
    config.down.clear()


def _part_of(line: NodeLine, hosts: list[str]) -> NodeLine:
    part = NodeLine(line)
    part.put(line.head._replace(value=hostlist.fold(hosts)))
    for key in ("NodeAddr", "NodeHostname", "BcastAddr"):
        if (setting := line.get(key)) and (table := line.paired(key)):
            part.put(setting._replace(value=hostlist.fold(table.get(host, host) for host in hosts)))
    return part


def _topology(config: SlurmConfig) -> Iterator[Finding]:
    plugin = config.settings.text("TopologyPlugin").rpartition("/")[2]
    if config.topology and plugin not in ("tree", "block"):
        yield dropped("topology.conf", "no TopologyPlugin reads it", config.topology[0].head.place)
        config.topology.clear()
    known = {host for line in config.nodes for host in line.hosts}
    for record in config.topology:
        hosts = record.hostlist("Nodes")
        if (unknown := [h for h in hosts if h not in known]) and len(unknown) < len(hosts):
            place = record.place_of("Nodes")
            record.put(Setting("Nodes", hostlist.fold(h for h in hosts if h in known), place))
            yield dropped(
                f"{hostlist.fold(unknown)} under {record.name}", "there is no such node", place
            )
        if "LinkSpeed" in record:
            yield dropped("LinkSpeed", "Slurm does not use it", record.place_of("LinkSpeed"))
            record.remove("LinkSpeed")


def tidy(config: SlurmConfig) -> list[Finding]:
    """Changes `config` in place."""
    notes = [*_down_nodes(config), *_old_names(config)]
    if config.dbd and not config.has_database:
        notes.append(
            dropped(
                "slurmdbd.conf", "slurm.conf does not use slurmdbd", config.dbd.place_of("DbdHost")
            )
        )
        config.dbd = Settings()
    for kind, settings in sections(config):
        notes += _keys(kind, settings, config.release) if kind != "topology.conf" else ()
    return [*notes, *_default_partition(config), *_topology(config)]
