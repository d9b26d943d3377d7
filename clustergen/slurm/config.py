"""SlurmConfig: what Slurm reads, as permissive as Slurm, each value with its source line."""

import functools
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Place
from clustergen.host.spec.node_spec import NodeSpec


class Setting(NamedTuple):
    key: str
    value: str
    place: Place | None = None

    def __str__(self) -> str:
        return f"{self.key}={self.value}"

    @property
    def is_on(self) -> bool:
        return self.value.lower() in ("yes", "up", "true", "1")

    @property
    def items(self) -> list[str]:
        return [item.strip() for item in self.value.split(",") if item.strip()]


class Settings:
    """Key=value pairs in order. Keys ignore letter case, and the last of a repeated key wins."""

    def __init__(self, settings: Iterable[Setting] = ()) -> None:
        self._by_key: dict[str, list[Setting]] = {}
        for setting in settings:
            self.add(setting)

    def __iter__(self) -> Iterator[Setting]:
        return (setting for repeats in self._by_key.values() for setting in repeats)

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._by_key

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def add(self, setting: Setting) -> None:
        self._by_key.setdefault(setting.key.lower(), []).append(setting)

    def put(self, setting: Setting) -> None:
        self._by_key[setting.key.lower()] = [setting]

    def remove(self, key: str) -> None:
        self._by_key.pop(key.lower(), None)

    def all(self, key: str) -> list[Setting]:
        return self._by_key.get(key.lower(), [])

    def get(self, key: str) -> Setting | None:
        repeats = self._by_key.get(key.lower())
        return repeats[-1] if repeats else None

    def text(self, key: str, default: str = "") -> str:
        repeats = self._by_key.get(key.lower())
        return repeats[-1].value if repeats else default

    def number(self, key: str) -> int | None:
        text = self.text(key)
        return int(text) if text.isascii() and text.isdigit() and len(text) < 21 else None

    def is_on(self, key: str) -> bool:
        return Setting(key, self.text(key)).is_on

    def items(self, key: str) -> list[str]:
        setting = self.get(key)
        return setting.items if setting else []

    def words(self, key: str) -> set[str]:
        """The lower-cased option names of a list such as SchedulerParameters."""
        return {item.partition("=")[0].lower() for item in self.items(key)}

    def place_of(self, *keys: str) -> Place | None:
        """Where the first of these keys that the admin wrote stands."""
        return next((s.place for key in keys for s in self.all(key) if s.place), None)


class Record(Settings):
    """A line of several pairs, named by its first: PartitionName=gpu Nodes=..."""

    comment = ""

    @property
    def head(self) -> Setting:
        return next(iter(self))

    @property
    def name(self) -> str:
        return self.head.value

    def place_of(self, *keys: str) -> Place | None:
        return super().place_of(*keys) or self.head.place

    def admits(self, kind: str, names: set[str]) -> bool:
        """Whether a partition's lists of `Accounts` or `Qos` let in a job that has these names."""
        allowed = set(self.items(f"Allow{kind}")) - {"ALL"}
        return bool(names & allowed) if allowed else names.isdisjoint(self.items(f"Deny{kind}"))

    def hostlist(self, key: str) -> list[str]:
        """The names under a key; none if it is malformed, which the value checks report."""
        try:
            return hostlist.expand(self.text(key))
        except hostlist.HostlistError:
            return []


class Gres(NamedTuple):
    name: str
    type: str | None
    amount: int

    def __str__(self) -> str:
        return ":".join(filter(None, (self.name, self.type, str(self.amount))))


class Layout(NamedTuple):
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    cpus: int

    @property
    def cores(self) -> int:
        return self.sockets * self.cores_per_socket


class NodeLine(Record):
    group = ""
    # What the model knows and Slurm's files cannot say, such as the product behind a Type.
    declared: NodeSpec | None = None

    @cached_property
    def hosts(self) -> list[str]:
        return self.hostlist("NodeName")

    def paired(self, key: str) -> dict[str, str]:
        """A list such as NodeAddr, by node. One value may serve nodes that differ in Port."""
        if key not in self:
            return {}
        values = self.hostlist(key)
        return dict(
            zip(self.hosts, values * len(self.hosts) if len(values) == 1 else values, strict=False)
        )

    @property
    def layout(self) -> Layout:
        """The CPU layout as Slurm completes it: CPUs=64 alone is 64 one-core sockets."""
        cores = self.number("CoresPerSocket") or 1
        threads = self.number("ThreadsPerCore") or 1
        cpus = self.number("CPUs") or self.number("Procs")
        boards = self.number("Boards") or 1
        sockets = (self.number("SocketsPerBoard") or 0) * boards or self.number("Sockets")
        if not sockets:
            divides = cpus is not None and cpus % (cores * threads) == 0
            sockets = cpus // (cores * threads) if cpus and divides else boards
        return Layout(sockets, cores, threads, cpus or sockets * cores * threads)

    @property
    def usable_cpus(self) -> int:
        """Without those that CpuSpecList or CoreSpecCount keeps for the system."""
        layout = self.layout
        cores = (self.number("CoreSpecCount") or 0) * max(layout.cpus // layout.cores, 1)
        kept = len(parse_numbers(self.text("CpuSpecList")) or ()) or cores
        return max(layout.cpus - kept, 1)

    @property
    def usable_memory(self) -> int:
        return (self.number("RealMemory") or 1) - (self.number("MemSpecLimit") or 0)

    @property
    def gres(self) -> list[Gres]:
        return [parse_gres(item) for item in self.items("Gres")]

    def amount(self, name: str) -> int:
        return sum(gres.amount for gres in self.gres if gres.name.lower() == name)


def parse_numbers(text: str) -> set[int] | None:
    """Numbers and ranges, as in 0-3,8; None if they cannot be read."""
    numbers: set[int] = set()
    for part in filter(None, text.strip("[]").split(",")):
        match = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part)
        if not match:
            return None
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return numbers


def parse_count(text: str) -> int | None:
    """A GRES count: k, m, g, t and p are powers of 1024, and kb and so on of 1000."""
    digits = text.lower().rstrip("kmgtpib")
    suffix = text.lower()[len(digits) :]
    if not (digits.isascii() and digits.isdigit() and len(digits) < 21):
        return None
    if not suffix:
        return int(digits)
    if suffix[0] not in "kmgtp" or suffix[1:] not in ("", "b", "ib"):
        return None
    base: int = 1000 if suffix[1:] == "b" else 1024
    return int(int(digits) * base ** ("kmgtp".index(suffix[0]) + 1))


@functools.lru_cache(1024)
def parse_gres(text: str) -> Gres:
    """name[:type][:no_consume][:count]. A count that cannot be read comes back as -1."""
    name, *rest = (part for part in text.split(":") if part.lower() != "no_consume")
    amount: int | None = 1
    if rest and rest[-1][:1].isdigit():
        amount = parse_count(rest.pop())
    return Gres(name, rest[0] if rest else None, -1 if amount is None else amount)


def gres_amounts(entries: Iterable[str], line: NodeLine) -> dict[tuple[str, str], int]:
    """By name and type. A type counts only if the line declares it: Slurm fills others in."""
    typed = {gres.name.lower() for gres in line.gres if gres.type}
    amounts: dict[tuple[str, str], int] = {}
    for gres in (parse_gres(entry.lower()) for entry in entries if entry):
        key = (gres.name, (gres.type or "") if gres.name in typed else "")
        amounts[key] = amounts.get(key, 0) + gres.amount
    return {key: amount for key, amount in amounts.items() if amount}


OLD_CONTROLLER_KEYS = ("controlmachine", "controladdr", "backupcontroller", "backupaddr")


def controller_entries(settings: Settings) -> list[str]:
    """As SlurmctldHost writes them, name(address), also from the keys that it replaced."""
    if "SlurmctldHost" in settings:
        return [host for setting in settings.all("SlurmctldHost") for host in setting.items]
    old = [settings.text(key) for key in OLD_CONTROLLER_KEYS]
    return [
        f"{name}({address})" if address else name for name, address in (old[:2], old[2:]) if name
    ]


def controller_addresses(settings: Settings) -> list[tuple[str, str]]:
    """Each controller's name, and its address: the name again, where none is given."""
    parts = (entry.rstrip(")").partition("(") for entry in controller_entries(settings))
    return [(name, address or name) for name, _, address in parts]


class Topology(NamedTuple):
    """One of topology.yaml's, or the only one of topology.conf."""

    name: str
    kind: str  # tree, block, ring, torus3d or flat
    records: list[Record]  # as topology.conf has them; a torus is TorusName, Dims and Nodes
    is_default: bool = False
    place: Place | None = None


class GpuDefaults(NamedTuple):
    """For a job that names none. None leaves it to the partition."""

    cpus_per_gpu: int | None
    memory_per_cpu: int | None


@dataclass
class SlurmConfig:
    release: str
    place: Place | None = None
    settings: Settings = field(default_factory=Settings)
    nodes: list[NodeLine] = field(default_factory=list)
    partitions: list[Record] = field(default_factory=list)
    node_sets: list[Record] = field(default_factory=list)
    down: list[Record] = field(default_factory=list)  # DownNodes lines
    gres: list[Record] = field(default_factory=list)
    cgroup: Settings = field(default_factory=Settings)
    dbd: Settings = field(default_factory=Settings)
    topology: list[Record] = field(default_factory=list)
    own_health_check: str | None = None  # the site's, where HealthCheckProgram is ours
    own_prologs: list[str] = field(default_factory=list)  # likewise, for Prolog
    topologies: list[Topology] = field(default_factory=list)  # topology.yaml
    power_actions: list[Record] = field(default_factory=list)
    # The texts of the files that plugins read beside slurm.conf, by name; None for a model.
    other_files: dict[str, str] | None = None
    defaults: list[tuple[str, Setting]] = field(default_factory=list)  # of DEFAULT lines, by kind
    # By partition and GPU type. Our job_submit.lua sets these.
    gpu_defaults: dict[str, dict[str, GpuDefaults]] = field(default_factory=dict)

    @property
    def topologies_in_force(self) -> list[Topology]:
        """From 25.05, topology.yaml takes the place of TopologyPlugin and topology.conf."""
        if self.topologies and self.release >= "25.05":
            return self.topologies
        kind = self.settings.text("TopologyPlugin").rpartition("/")[2]
        if kind not in ("tree", "block", "ring"):
            return []
        return [Topology("default", kind, self.topology, True, self.place_of("TopologyPlugin"))]

    @property
    def reads_topology_conf(self) -> bool:
        return any(one.records is self.topology for one in self.topologies_in_force)

    @property
    def topology_records(self) -> list[Record]:
        return [record for one in self.topologies_in_force for record in one.records]

    @property
    def has_dynamic_nodes(self) -> bool:
        """Whether nodes that have no NodeName line can join, with `slurmd -Z`."""
        return (self.settings.number("MaxNodeCount") or 0) > len(self.line_of)

    @cached_property
    def line_of(self) -> dict[str, NodeLine]:
        return {host: line for line in self.nodes for host in line.hosts}

    @cached_property
    def _members(self) -> dict[str, tuple[list[NodeLine], list[str]]]:
        return {line.name: ([line], []) for line in self.nodes if not self.node_sets}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return {}

    def nodes_of(self, record: Record) -> list[str]:
        """The names under a record's Nodes=, with ALL and node sets spelled out."""
        text = record.text("Nodes")
        if text.upper() == "ALL":
            return list(self.line_of)
        if text not in self._names:  # many partitions may list the same thousands of hosts
            self._names[text] = list(map(sys.intern, self._spelled_out(record)))
        return list(self._names[text])

    def _spelled_out(self, record: Record) -> list[str]:
        names, sets = record.hostlist("Nodes"), {one.name: one for one in self.node_sets[::-1]}
        if sets.keys().isdisjoint(names):
            return names
        return [
            host
            for name in names
            for host in (self._in_set(sets[name]) if name in sets else [name])
        ]

    def _in_set(self, node_set: Record) -> list[str]:
        lines = (line for line in self.nodes if node_set.text("Feature") in line.items("Features"))
        is_all = node_set.text("Nodes") == "ALL" and self.release > "22.05"
        listed = list(self.line_of) if is_all else node_set.hostlist("Nodes")
        return [*listed, *(host for line in lines for host in line.hosts)]

    def members(self, record: Record) -> tuple[list[NodeLine], list[str]]:
        """The node lines that a record's Nodes= touches, and the names in it that are no node."""
        text = record.text("Nodes")
        if text.upper() == "ALL":
            return self.nodes, []
        if text not in self._members:
            names = self._spelled_out(record)
            lines = dict.fromkeys(map(self.line_of.get, names))
            unknown = [name for name in names if name not in self.line_of] if None in lines else []
            self._members[text] = ([line for line in lines if line], unknown)
        return self._members[text]

    @property
    def has_database(self) -> bool:
        return "slurmdbd" in self.settings.text("AccountingStorageType").lower()

    @property
    def uses_slurm_key(self) -> bool:
        return self.settings.text("AuthType").endswith("slurm")

    @property
    def select_type(self) -> str:
        default = "cons_tres" if self.release >= "23.11" else "linear"
        return self.settings.text("SelectType", default).lower().rpartition("/")[2]

    @property
    def priority_type(self) -> str:
        default = "multifactor" if self.release >= "23.11" else "basic"
        return self.settings.text("PriorityType", default).lower().rpartition("/")[2]

    @property
    def controllers(self) -> list[str]:
        return [name for name, _ in controller_addresses(self.settings)]

    def place_of(self, *keys: str) -> Place | None:
        return self.settings.place_of(*keys) or self.place
