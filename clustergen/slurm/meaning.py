"""What Slurm makes of its files, so that two ways of writing one thing compare equal."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from clustergen import hostlist
from clustergen.slurm import gres, keys
from clustergen.slurm.config import (
    OLD_CONTROLLER_KEYS,
    NodeLine,
    Record,
    Setting,
    Settings,
    SlurmConfig,
    controller_entries,
    parse_gres,
)
from clustergen.slurm.times import parse_time

Meaning = dict[str, Hashable]  # by lower-cased key


class Device(NamedTuple):
    file: str
    amount: float
    name: str
    cores: frozenset[int]
    others: frozenset[tuple[str, Hashable]]


Devices = tuple[str, tuple[Device, ...]]  # how they are detected, and each of them

_UNORDERED = {"features", "grestypes", "accountingstoragetres", "licenses", "tresbillingweights"}
_UNORDERED |= {"allowgroups", "allowaccounts", "allowqos", "denyaccounts", "denyqos"}
_LAYOUT = {"cpus", "sockets", "socketsperboard", "corespersocket", "threadspercore", "boards"}
_OF_ONE_NODE = {"nodename", "nodeaddr", "nodehostname"}
# Writing these says nothing.
_DEFAULTS: dict[tuple[str, str], Hashable] = {
    ("node", "state"): frozenset({"unknown"}),
    ("partition", "state"): frozenset({"up"}),
    ("partition", "default"): False,
    ("partition", "maxtime"): -1,
}


def _of_gres_list(items: Sequence[str]) -> Hashable:
    """Shards and MPS get their GPU's type, whether or not it is written."""
    shared, others = Counter[str](), set()
    for item in items:
        entry = parse_gres(item)
        if entry and entry.name in gres.SHARED:
            shared[entry.name] += entry.amount
        else:
            others.add((entry, "no_consume" in item.lower()))
    return frozenset({*others, *shared.items()})


def value_of(kind: str, setting: Setting) -> Hashable:
    key, name = keys.find(kind, setting.key), setting.key.lower()
    if key and key.type == "boolean":
        return setting.is_on
    if key and key.name in keys.TIME_KEYS and (seconds := parse_time(setting.value)) is not None:
        return seconds
    if key and keys.words(kind, key.name):
        return frozenset(
            item.lower().rpartition("/")[2] if "=" not in item else item.lower()
            for item in setting.items
        )
    if name == "gres":
        return _of_gres_list(setting.items)
    if name in _UNORDERED:
        return frozenset(setting.items)
    return setting.value.lower() if name == "clustername" else setting.value


def of_settings(kind: str, settings: Settings, release: str) -> Meaning:
    meaning: Meaning = {}
    for setting in settings:
        name, key = setting.key.lower(), keys.find(kind, setting.key)
        repeats = key and key.repeats(release) and kind == "slurm.conf"
        meaning[name] = (
            tuple(s.value for s in settings.all(name)) if repeats else value_of(kind, setting)
        )
    if kind == "slurm.conf" and (hosts := controller_entries(settings)):
        meaning = {k: v for k, v in meaning.items() if k not in OLD_CONTROLLER_KEYS}
        meaning["slurmctldhost"] = tuple(hosts)
    return {
        k: v
        for k, v in meaning.items()
        if _DEFAULTS.get((kind, k), meaning) != v and k not in keys.SECRET_KEYS
    }


def of_node(line: NodeLine, release: str) -> Meaning:
    """Without the names and addresses, so that it is the same for nodes that are alike."""
    meaning = {
        k: v
        for k, v in of_settings("node", line, release).items()
        if k not in _LAYOUT | _OF_ONE_NODE
    }
    return {**meaning, "layout": line.layout, "boards": line.number("Boards") or 1}


def of_partition(config: SlurmConfig, record: Record) -> Meaning:
    return {
        **of_settings("partition", record, config.release),
        "nodes": frozenset(config.nodes_of(record)),
    }


def _devices(records: list[Record]) -> Iterator[Device]:
    for record in (record for record in records if "Name" in record):
        skipped = {"nodename", "autodetect", "file", "files", "count", "cores", "cpus", "name"}
        skipped |= {"type"} if record.text("Name").lower() in gres.SHARED else set()
        rest = {
            s.key.lower(): value_of("gres.conf", s) for s in record if s.key.lower() not in skipped
        }
        common = (
            record.text("Name").lower(),
            frozenset(gres.cores(record) or ()),
            frozenset(rest.items()),
        )
        files = gres.files(record) or [""]
        each = gres.amount(record) / len(files)
        yield from (Device(file, each, *common) for file in files)


def of_gres(records: Sequence[Record]) -> Devices:
    """One node's devices, each kind in its order, and how they are detected."""
    by_name = sorted(records, key=lambda record: record.text("Name").lower())
    return gres.autodetect(records), tuple(_devices(by_name))


class Node(NamedTuple):
    line: NodeLine
    settings: Meaning
    devices: Devices
    hostname: str
    address: str


def nodes(config: SlurmConfig) -> dict[str, Node]:
    found, devices_of = {}, cache(of_gres)
    for line, hosts, records in gres.by_node(config):
        settings, devices = (
            of_node(line, config.release),
            devices_of(tuple(gres.in_use(line, records))),
        )
        hostnames, addresses = line.paired("NodeHostname"), line.paired("NodeAddr")
        for host in hosts:
            hostname = hostnames.get(host, host)
            found[host] = Node(line, settings, devices, hostname, addresses.get(host, hostname))
    return found


def _of_shape(records: list[Record]) -> Hashable:
    """The order counts among blocks, which Slurm pairs up, and within a ring or a torus."""

    def members(record: Record, setting: Setting) -> Hashable:
        if setting.key not in ("Nodes", "Switches"):
            return setting.value
        names = record.hostlist(setting.key)
        return tuple(names) if "RingName" in record or "TorusName" in record else frozenset(names)

    return (
        frozenset(frozenset((s.key, members(record, s)) for s in record) for record in records),
        tuple(record.name for record in records if "BlockName" in record),
    )


def of_topology(config: SlurmConfig) -> Hashable:
    named = [(t.name, t.kind, t.is_default, _of_shape(t.records)) for t in config.topologies]
    return _of_shape(config.topology), tuple(named)


def of_power_actions(config: SlurmConfig) -> Hashable:
    actions = config.power_actions
    return frozenset((r.name, r.text("Location").lower(), r.text("Program")) for r in actions)


def of_dynamic_gres(config: SlurmConfig) -> Hashable:
    records = gres.of_dynamic_nodes(config)
    return tuple(
        (frozenset(record.hostlist("NodeName")).difference(config.line_of), of_gres([record]))
        for record in sorted(records, key=lambda record: "NodeName" in record)
    )


def of_node_sets(config: SlurmConfig) -> Hashable:
    return frozenset(
        (r.name, r.text("Feature"), hostlist.fold(r.hostlist("Nodes"))) for r in config.node_sets
    )
