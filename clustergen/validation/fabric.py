"""From `ibnetdiscover`'s output to a tree of switches. Pure."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist

_RECORD = re.compile(r'(Switch|Ca|Hca|Rt)\s+\d+\s+"([^"]+)"[^#]*(?:#\s*"(.*)")?')
_PEER = re.compile(r'\[\d+\][^"]*"([^"]+)"')
# What an adapter calls itself until its host has named it.
_UNNAMED = re.compile(r"Mellanox|NVIDIA|Aggregation|ConnectX|BlueField|^MT\d+|^localhost\b", re.I)
_DEFAULT_SWITCH = re.compile(r"Mellanox|Quantum|SwitchIB|SwitchX|Infiniscale", re.I)


class Fabric(NamedTuple):
    """Switches and adapters go by the ids that ibnetdiscover gives them, such as S-0002c9...."""

    switches: Mapping[str, str]  # each one's description
    adapters: Mapping[str, str]
    links: Mapping[str, Sequence[str]]  # what each switch is cabled to


class Group(NamedTuple):
    """Switches that Slurm can take for one, as the rails of one set of hosts or parallel spines."""

    names: list[str]  # of those switches; the first is the group's
    hosts: list[str]
    below: list[str]  # the names of groups


def parse_pieces(pieces: Iterable[str]) -> Fabric:
    """Each piece has whole lines."""
    switches, adapters, links = {}, {}, dict[str, list[str]]()
    peers: list[str] | None = None  # of the switch whose ports are being listed
    for line in (line for piece in pieces for line in piece.splitlines()):
        if line.startswith("["):
            if peers is not None and (peer := _PEER.match(line)):
                peers.append(sys.intern(peer[1]))
        elif record := _RECORD.match(line):
            kind, name, description = record[1], sys.intern(record[2]), record[3] or ""
            peers = [] if kind == "Switch" else None
            if peers is not None:
                switches[name], links[name] = description, peers
            elif kind != "Rt":
                adapters[name] = description
    return Fabric(switches, adapters, links)


def parse(text: str) -> Fabric:
    return parse_pieces([text])


def hosts_of(
    fabric: Fabric, by_guid: Mapping[str, str], by_hostname: Mapping[str, str]
) -> dict[str, str]:
    """Each adapter's host: by the GUID that the host itself gave, or else by its description."""
    hosts = {}
    for adapter, description in fabric.adapters.items():
        named = (
            None
            if _UNNAMED.search(description)
            else re.match(r"(\w[\w-]*)(\.\S*)?( |$)", description, re.ASCII)
        )
        if host := by_guid.get(adapter.removeprefix("H-")) or (
            named and by_hostname.get(named[1], named[1])
        ):
            hosts[adapter] = host
    return hosts


def _names(fabric: Fabric) -> dict[str, str]:
    """A switch with no name of its own, or with another's, is named for its GUID."""

    def own(description: str) -> str:
        managed = re.match(r"MF\d+;([^:]*)", description)
        text = managed[1] if managed else "" if _DEFAULT_SWITCH.search(description) else description
        return re.sub(r"[^\w.-]+", "-", text, flags=re.ASCII).strip("-.")[:60]

    names = {switch: own(description) for switch, description in fabric.switches.items()}
    uses = Counter(names.values())
    return {s: name if name and uses[name] == 1 else f"sw-{s[2:]}x" for s, name in names.items()}


def _rails(members: Mapping[str, set[str]]) -> list[list[str]]:
    """Switches with mostly the same members. One wrong cable does not join two sets of them."""
    groups = {switch: [switch] for switch in members}
    earlier: dict[str, list[str]] = {}  # the switches so far that have each member
    for one, own in members.items():
        shared = Counter(other for member in own for other in earlier.get(member, ()))
        for other, count in shared.items():
            if groups[one] is not groups[other] and count * 2 > max(len(own), len(members[other])):
                groups.update(dict.fromkeys(joined := groups[other] + groups[one], joined))
        for member in own:
            earlier.setdefault(member, []).append(one)
    return list({id(group): group for group in groups.values()}.values())


class Cabling(NamedTuple):
    groups: list[Group]  # the leaves first
    strays: dict[str, list[str]]  # hosts with a cable to another leaf than their own: its switches


def _leaves(on: Mapping[str, Counter[str]]) -> tuple[dict[str, int], dict[str, int]]:
    """The leaf, as a number, of each switch and each host. A host is where most cables go."""
    rails = sorted(
        _rails({switch: set(hosts) for switch, hosts in on.items()}), key=len, reverse=True
    )
    leaf_of = {switch: number for number, group in enumerate(rails) for switch in group}
    cables: dict[str, Counter[int]] = {}
    for switch in leaf_of:
        for host, count in on[switch].items():
            cables.setdefault(host, Counter())[leaf_of[switch]] += count
    home = {host: own.most_common(1)[0][0] for host, own in cables.items()}
    used = set(home.values())
    for switch in (switch for switch in leaf_of if leaf_of[switch] not in used):
        leaf_of[switch] = Counter(map(home.__getitem__, on[switch])).most_common(1)[0][0]
    return leaf_of, home


def _above(fabric: Fabric, names: Mapping[str, str], group_of: dict[str, str]) -> Iterator[Group]:
    """Level by level. `group_of` has each switch so far, with the name of its group."""
    while level := {
        switch: below
        for switch in fabric.switches
        if switch not in group_of
        and (below := {group_of[peer] for peer in fabric.links[switch] if peer in group_of})
    }:
        merged: dict[frozenset[str], list[str]] = {}
        having: dict[str, list[frozenset[str]]] = {}  # those of `merged` that have each group
        for switch in sorted(level, key=lambda one: -len(level[one])):
            own_groups = frozenset(level[switch])
            wider = next(
                (one for one in having.get(min(own_groups), ()) if own_groups <= one), None
            )
            for group in () if wider else own_groups:
                having.setdefault(group, []).append(own_groups)
            merged.setdefault(wider or own_groups, []).append(switch)
        for groups, switches in merged.items():
            own = sorted(map(names.__getitem__, switches), key=hostlist.natural)
            # A switch with one group below it, as a leaf that has no node, adds no level.
            group_of.update(dict.fromkeys(switches, own[0] if len(groups) > 1 else min(groups)))
            if len(groups) > 1:
                yield Group(own, [], sorted(groups, key=hostlist.natural))


def cabling(fabric: Fabric, hosts: Mapping[str, str]) -> Cabling:
    """`hosts` has the adapters that matter, each with its host."""
    names = _names(fabric)
    in_order = sorted(fabric.links, key=lambda switch: hostlist.natural(names[switch]))
    cabled = {
        s: Counter(hosts[peer] for peer in fabric.links[s] if peer in hosts) for s in in_order
    }
    on = {switch: own for switch, own in cabled.items() if own}
    leaf_of, home = _leaves(on)
    leaves: dict[int, Group] = {}
    for switch in on:
        leaves.setdefault(leaf_of[switch], Group([], [], [])).names.append(names[switch])
    for host in sorted(home, key=hostlist.natural):
        leaves[home[host]].hosts.append(host)
    groups = [
        *leaves.values(),
        *_above(fabric, names, {s: leaves[leaf_of[s]].names[0] for s in on}),
    ]
    lower = {name for group in groups for name in group.below}
    roots = [group.names[0] for group in groups if group.names[0] not in lower]
    # These switches are cabled to each other, and without a root no job could span them.
    if len(roots) > 1:
        groups.append(Group(["fabric"], [], roots))
    strays: dict[str, list[str]] = {}
    for switch, own in on.items():
        for host in (host for host in own if home[host] != leaf_of[switch]):
            strays.setdefault(host, []).append(names[switch])
    return Cabling(groups, strays)
