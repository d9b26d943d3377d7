"""Node lines and their part of gres.conf, as node groups."""

import itertools
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from clustergen import catalog, hostlist
from clustergen.findings import Json
from clustergen.host.spec.node_spec import Card
from clustergen.importer import fields as f
from clustergen.model.hardware import MAX_GPUS
from clustergen.model.values import NAME
from clustergen.slurm import gres, hardware, meaning
from clustergen.slurm.config import NodeLine, Record, Setting, Settings, SlurmConfig

_CPUS = f.whole(1, 65533)
_FIELDS: f.Table = {
    "Sockets": ("sockets", _CPUS),
    "CoresPerSocket": ("cores_per_socket", _CPUS),
    "ThreadsPerCore": ("threads_per_core", _CPUS),
    "CPUs": ("cpus", _CPUS),
    "RealMemory": ("real_memory", f.size),
    "Features": ("features", f.words(NAME)),
    "Weight": ("weight", f.whole()),
    "RestrictedCoresPerGPU": ("reserved_cores_per_gpu", f.whole(1, 1024)),
}


class Group(NamedTuple):
    line: NodeLine  # of its first host
    records: list[Record]
    hosts: list[str]


def identical_nodes(config: SlurmConfig) -> list[Group]:
    groups: dict[Hashable, Group] = {}
    devices_of = cache(meaning.of_gres)
    for line, hosts, all_records in gres.by_node(config):
        records = gres.in_use(line, all_records)
        # These lists pair with the line's names by position, and have no table in the model.
        positional = line if "BcastAddr" in line or "-" in line.text("Port") else None
        key = (
            frozenset(meaning.of_node(line, config.release).items()),
            devices_of(tuple(records)),
            positional,
        )
        groups.setdefault(key, Group(line, records, [])).hosts.extend(hosts)
    for group in groups.values():
        if "BcastAddr" not in group.line and "Port" not in group.line:
            group.hosts.sort(key=hostlist.natural)
    return list(groups.values())


def _plain_layout(line: NodeLine) -> Settings:
    """`slurmd -C` prints six numbers where three say the same."""
    settings, layout = Settings(line), line.layout
    for key in ("NodeName", "NodeAddr", "NodeHostname", "Gres"):
        settings.remove(key)
    if (line.number("Boards") or 1) == 1 and not ("Sockets" in line and "SocketsPerBoard" in line):
        settings.remove("Boards")
        if sockets := settings.get("SocketsPerBoard"):
            settings.remove("SocketsPerBoard")
            settings.put(sockets._replace(key="Sockets"))
    if "Sockets" in settings and layout.cpus == layout.cores * layout.threads_per_core:
        settings.remove("CPUs")
    return settings


def _type_name(type_: str | None, types: Json) -> str | None:
    if type_ is None:
        return None
    name = re.sub(r"[^\w.-]", "_", type_.lower())[:64]
    product = catalog.product_named(type_)
    entry = {"product": product} if product and name not in catalog.PRODUCTS else {}
    entry |= {"type": type_} if name != type_ else {}
    if entry or name not in catalog.PRODUCTS:
        types.setdefault(name, entry)
    return name


def _gpu_sets(cards: tuple[Card, ...], sharing: Json, types: Json) -> object:
    in_order = [card.minor for card in cards] == list(range(len(cards)))
    sets = []
    for (type_, socket), run in itertools.groupby(cards, lambda card: (card.type, card.socket)):
        minors = [card.minor for card in run]
        entry: Json = {"type": _type_name(type_, types), "count": len(minors) if in_order else None}
        entry |= {"minors": None if in_order else minors, "socket": socket, **sharing}
        sets.append({key: value for key, value in entry.items() if value is not None})
    if len(sets) == 1 and sets[0].keys() <= {"type", "count"}:
        return {sets[0]["type"]: sets[0]["count"]} if "type" in sets[0] else sets[0]["count"]
    return sets


def gres_fields(group: Group, types: Json) -> Json:
    """As the model would say it. The caller checks that this lowers to the same."""
    line = group.line
    expected = hardware.of_files(line, group.records)
    cards, found = expected.cards, {}
    if not any(entry.type for entry in line.gres if entry.name == "gpu"):
        cards = tuple(card._replace(type=None) for card in cards)
    has_typed_shares = any(entry.type for entry in line.gres if entry.name in gres.SHARED)
    if cards and len(cards) <= MAX_GPUS and not (expected.mig_pool or has_typed_shares):
        amounts = {
            field: line.amount(name) // len(cards)
            for field, name in (("shards", "shard"), ("mps", "mps"))
        }
        found["gpus"] = _gpu_sets(cards, {k: n for k, n in amounts.items() if n}, types)
        found["links"] = [list(card.links) for card in cards if card.links]
        found["autodetect"] = expected.autodetect
    others: Json = {}
    for entry in (entry for entry in line.gres if entry.name not in ("gpu", *gres.SHARED)):
        files = [
            file for record in gres.named(group.records, entry.name) for file in gres.files(record)
        ]
        whole = {"count": entry.amount, "type": entry.type, "files": files}
        others[entry.name] = (
            {k: v for k, v in whole.items() if v} if entry.type or files else entry.amount
        )
    return {key: value for key, value in {**found, "gres": others}.items() if value}


def gres_conf(group: Group, without: Sequence[Record] = ()) -> list[Json]:
    """The group's lines as they are, less the node names."""

    def pairs(record: Record) -> Iterator[Setting]:
        return (setting for setting in record if setting.key not in ("NodeName", "AutoDetect"))

    own = (record for record in group.records if record not in without)
    detection = [{"AutoDetect": mode}] if (mode := gres.autodetect(group.records)) else []
    lines = [{s.key: f.as_written(s) for s in pairs(record)} for record in own]
    return [*detection, *filter(None, lines)]


def plain_fields(group: Group, release: str) -> tuple[Json, Json]:
    fields, conf = f.split("node", _plain_layout(group.line), _FIELDS, release)
    return {"hosts": hostlist.fold(group.hosts), **fields}, conf


def group_names(groups: list[Group], taken: set[str]) -> Iterator[str]:
    """A lone host's own name; else the GPUs' type, or the stem of the hosts' names."""
    used: set[str] = set()
    counters: dict[str, Iterator[int]] = {}
    for group in groups:
        stem = next((e.type for e in group.line.gres if e.name == "gpu" and e.type), None)
        stem = stem or re.sub(r"[\W_0-9]*$", "", re.split(r"[0-9]", (group.hosts or [""])[0])[0])
        stem = re.sub(r"[^a-z0-9_]", "_", stem.lower())[:50] or "nodes"
        name = (
            group.hosts[0] if len(group.hosts) == 1 and re.fullmatch(NAME, group.hosts[0]) else stem
        )
        while name in used or name == "all" or (name in taken and [name] != group.hosts):
            name = f"{stem}_{next(counters.setdefault(stem, itertools.count(2)))}"
        used.add(name)
        yield name
