"""The InfiniBand fabric and the NVLink domains, as `discover` and `validate` learn them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from clustergen import hostlist
from clustergen.findings import Finding, Json, Place, Refused, error, warning
from clustergen.fleet import cabling_checks, fabric
from clustergen.fleet.discover import Discovery
from clustergen.fleet.remote import Connection, Progress, Reply, ask
from clustergen.fleet.survey import Questions, survey
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import INFINIBAND, HardwareFacts
from clustergen.model.cluster import Cluster, paired
from clustergen.model.loader import Site
from clustergen.textfile import read_pieces

MAX_FABRIC_BYTES = 128 * 2**20  # about 30,000 hosts with 8 adapters each
_ONE_FABRIC = "check that the file has one run of `ibnetdiscover`, on one subnet"
_SWEEP_SECONDS = 120
_HOSTS_TRIED = 3
_INSTALL = "install infiniband-diags on the nodes, or save `ibnetdiscover` and pass --fabric"


def read_saved(path: Path) -> fabric.Fabric:
    saved = fabric.parse_pieces(read_pieces(path, MAX_FABRIC_BYTES, _ONE_FABRIC))
    if not saved.switches:
        fix = "run `ibnetdiscover > FILE` as root, on a host of the fabric"
        raise Refused(
            error(
                "bad-capture",
                "this output of ibnetdiscover has no switch",
                fix,
                Place(str(path), 1),
            )
        )
    if not {
        peer for peers in saved.links.values() for peer in peers if peer[:2] in ("S-", "H-")
    } <= {*saved.switches, *saved.adapters}:
        message = (
            "this output is incomplete: it has cables to switches or adapters that it does not "
            "describe"
        )
        raise Refused(error("bad-capture", message, "save all of it again", Place(str(path))))
    return saved


def _swept(connection: Connection, seen: Mapping[str, HardwareFacts]) -> fabric.Fabric | str | None:
    """The fabric, or why it is unknown. None if no host is on one."""
    active = {
        host: port
        for host, facts in seen.items()
        for port in reversed(facts.ports)
        if port.link_layer == INFINIBAND and port.state == "ACTIVE"
    }
    why = None
    for host, port in list(active.items())[:_HOSTS_TRIED]:
        request = {"adapter": port.adapter, "port": port.number, "timeout": _SWEEP_SECONDS}
        outcome = ask(connection, "fabric", {host: request}, _SWEEP_SECONDS + 20)[host]
        if not isinstance(outcome, Reply):
            why = outcome.message
        elif (swept := fabric.parse(outcome.data["text"])).switches:
            return swept
        else:
            why = "it shows no switch" if outcome.data["text"] else outcome.data["complaint"]
    return why and f"ibnetdiscover failed on {hostlist.fold(list(active)[:_HOSTS_TRIED])}: {why}"


def _adapters(
    swept: fabric.Fabric, model: Cluster | None, seen: Mapping[str, HardwareFacts]
) -> dict[str, str]:
    guids = {port.guid: host for host, facts in seen.items() for port in facts.ports if port.guid}
    names = {own: host for host, own in paired(model.hostnames).items()} if model else {}
    return fabric.hosts_of(swept, guids, names)


def _only(adapters: Mapping[str, str], hosts: Collection[str]) -> dict[str, str]:
    return {adapter: host for adapter, host in adapters.items() if host in hosts}


def _tree(adapters: Mapping[str, str], swept: fabric.Fabric, wanted: Sequence[str]) -> Discovery:
    seen = fabric.cabling(swept, _only(adapters, set(wanted)))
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
    adapters = _adapters(saved, model, {})
    named = list(dict.fromkeys(adapters.values()))
    if not named:
        fix = "use `discover --topology HOSTLIST`, which asks each host for its adapters"
        raise Refused(
            error(
                "not-discovered",
                "no adapter has a host's name in its description",
                fix,
                Place(str(path)),
            )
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
        swept = _swept(connection, seen)
        if isinstance(swept, fabric.Fabric):
            shape = _tree(_adapters(swept, model, seen), swept, list(seen))
        elif seen:
            message = swept or "no host has an active InfiniBand port or shares an NVLink domain"
            fix = _INSTALL if swept else "check the ports with `ibstat`, or write topology by hand"
            findings.append(error("not-discovered", message, fix))
    return Discovery(shape.model, [*findings, *shape.findings])


def compare_saved(site: Site, path: Path, chosen: Collection[str]) -> Iterator[Finding]:
    saved = read_saved(path)
    adapters = _only(_adapters(saved, site.cluster, {}), site.config.line_of)
    if not cabling_checks.declared(site.config, cabling_checks.LEAF):
        fix = "declare topology.switches; `clustergen discover --fabric` prints it"
        yield found("not-judged", "no switch is declared to compare the fabric with", fix=fix)
    yield from cabling_checks.switches(site.config, fabric.cabling(saved, adapters), chosen)


def compare_live(
    site: Site, connection: Connection, seen: Mapping[str, HardwareFacts]
) -> Iterator[Finding]:
    """A tree that no InfiniBand port is part of describes another network, and is left alone."""
    yield from cabling_checks.blocks(site.config, seen)
    if not cabling_checks.declared(site.config, cabling_checks.LEAF):
        return
    swept = _swept(connection, seen)
    if isinstance(swept, fabric.Fabric):
        adapters = _only(_adapters(swept, site.cluster, seen), site.config.line_of)
        cabled = {n for n in seen if any(p.link_layer == INFINIBAND for p in seen[n].ports)}
        yield from cabling_checks.switches(site.config, fabric.cabling(swept, adapters), cabled)
    elif swept:
        yield found("not-judged", f"the cabling was not checked: {swept}", fix=_INSTALL)
