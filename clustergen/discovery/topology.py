"""Turns the InfiniBand fabric or the NVLink domains into a model's topology."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from clustergen import hostlist
from clustergen.discovery.discover import Discovery
from clustergen.findings import Json, Place, Refused, error, warning
from clustergen.fleet.remote import Connection, Progress
from clustergen.fleet.survey import Questions, survey
from clustergen.host.spec.hardware_facts import INFINIBAND, HardwareFacts
from clustergen.model.cluster import Cluster
from clustergen.validation import cabling_checks, fabric
from clustergen.validation.cabling import (
    INSTALL_FIX,
    adapters_on,
    hosts_of_adapters,
    read_saved,
    sweep,
)


def _tree(adapters: Mapping[str, str], swept: fabric.Fabric, wanted: Sequence[str]) -> Discovery:
    seen = fabric.cabling(swept, adapters_on(adapters, set(wanted)))
    switches = {
        group.names[0]: {"nodes": hostlist.fold(group.hosts)}
        if group.hosts
        else {"switches": hostlist.fold(group.below)}
        for group in seen.groups
    }
    findings = list(cabling_checks.stray_cables(seen, wanted))
    if absent := sorted(set(wanted) - set(adapters.values()), key=hostlist.natural):
        fix = (
            "check its ports with `ibstat`; in a saved file, "
            "its adapters must have the host's name in their description"
        )
        findings.append(error("not-discovered", "it is not on the fabric", fix, nodes=absent))
    return Discovery({"topology": {"switches": switches}} if switches else {}, findings)


def from_file(path: Path, hosts: Sequence[str] | None, model: Cluster | None) -> Discovery:
    """Without `hosts`: the model's nodes if the file has any of them, or else all that it names."""
    saved = read_saved(path)
    adapters = hosts_of_adapters(saved, model, {})
    named = list(dict.fromkeys(adapters.values()))
    if not named:
        fix = "use `discover --topology HOSTLIST`, which asks each host for its adapters"
        raise Refused.of(
            "not-discovered",
            "no adapter has a host's name in its description",
            fix,
            Place(str(path)),
        )
    nodes = {host for group in model.nodes for host in model.hosts_of(group).names} if model else ()
    known = [host for host in named if host in nodes]
    tree = _tree(adapters, saved, hosts or known or named)
    if hosts:
        return tree
    fix = "use `discover --topology HOSTLIST`, which asks each host for its adapters"
    left_out = sorted(set(nodes) - set(known), key=hostlist.natural) if known else []
    unnamed = [a for a, said in saved.adapters.items() if a not in adapters and "localhost" in said]
    if left_out:
        message = "no adapter in the file has this node's name, so the topology leaves it out"
        tree.findings.append(warning("not-discovered", message, fix, nodes=left_out))
    elif unnamed and not known:
        message = (
            f"{len(unnamed)} of the adapters are called localhost, so their hosts are left out"
        )
        tree.findings.append(warning("not-discovered", message, fix, Place(str(path))))
    return tree


def blocks_of(seen: Mapping[str, HardwareFacts]) -> Discovery:
    """Slurm plans in multiples of the smallest block, doubling up to the number of blocks."""
    members: dict[str, list[str]] = {}
    findings = []
    for host in sorted(seen, key=hostlist.natural):
        if len(domains := cabling_checks.domains_of(seen[host])) == 1:
            members.setdefault(domains.pop(), []).append(host)
        else:
            message = f"its GPUs are in {len(domains) or 'no'} NVLink domains, so it is in no block"
            fix = "see Fabric in `nvidia-smi -q` there, or leave it out of HOSTLIST"
            findings.append(error("not-discovered", message, fix, nodes=[host]))
    if all(len(hosts) < 2 for hosts in members.values()):  # each is a node of its own
        return Discovery({}, [])
    smallest = min(map(len, members.values()))
    topology: Json = {
        "blocks": {f"block{n:02}": hostlist.fold(own) for n, own in enumerate(members.values(), 1)},
        "block_sizes": [smallest * 2**power for power in range(len(members).bit_length())],
    }
    return Discovery({"topology": topology}, findings)


def from_hosts(
    connection: Connection,
    hosts: Sequence[str],
    model: Cluster | None,
    timeout: float,
    progress: Progress | None,
) -> Discovery:
    """NVLink domains come first: Slurm takes one shape, and they bear more on a job's speed."""
    reports, findings = survey(connection, hosts, Questions(timeout), progress)
    seen = {host: report.seen for host, report in reports.items()}
    shape = blocks_of(seen)
    if shape.model and any(p.link_layer == INFINIBAND for one in seen.values() for p in one.ports):
        message = "these are the NVLink domains; the hosts are on an InfiniBand fabric too"
        fix = "for its switches instead, save `ibnetdiscover` to a file and pass --fabric"
        findings.append(warning("not-discovered", message, fix))
    if not shape.model:
        swept = sweep(connection, seen)
        if isinstance(swept, fabric.Fabric):
            shape = _tree(hosts_of_adapters(swept, model, seen), swept, list(seen))
        elif seen:
            message = swept or "no host has an active InfiniBand port or shares an NVLink domain"
            fix = (
                INSTALL_FIX if swept else "check the ports with `ibstat`, or write topology by hand"
            )
            findings.append(error("not-discovered", message, fix))
    return Discovery(shape.model, [*findings, *shape.findings])
