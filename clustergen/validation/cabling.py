"""Reads the InfiniBand fabric from a file or from a host, and compares the topology with it."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from clustergen import hostlist
from clustergen.findings import Finding, Place, Refused
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.core import programs
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import INFINIBAND, HardwareFacts
from clustergen.host.wire import call
from clustergen.model.cluster import Cluster, paired
from clustergen.model.loader import Site
from clustergen.textfile import read_pieces
from clustergen.validation import cabling_checks, fabric

MAX_FABRIC_BYTES = 128 * 2**20  # about 30,000 hosts with 8 adapters each
_ONE_FABRIC = "check that the file has one run of `ibnetdiscover`, on one subnet"
_SWEEP_SECONDS = 120
_HOSTS_TRIED = 3
INSTALL_FIX = "install infiniband-diags on the nodes, or save `ibnetdiscover` and pass --fabric"


def read_saved(path: Path) -> fabric.Fabric:
    saved = fabric.parse_pieces(read_pieces(path, MAX_FABRIC_BYTES, _ONE_FABRIC))
    if not saved.switches:
        fix = "run `ibnetdiscover > FILE` as root, on a host of the fabric"
        raise Refused.of(
            "bad-capture", "this output of ibnetdiscover has no switch", fix, Place(str(path), 1)
        )
    if not {
        peer for peers in saved.links.values() for peer in peers if peer[:2] in ("S-", "H-")
    } <= {*saved.switches, *saved.adapters}:
        message = (
            "this output is incomplete: it has cables to switches or adapters that it does not "
            "describe"
        )
        raise Refused.of("bad-capture", message, "save all of it again", Place(str(path)))
    return saved


def sweep(connection: Connection, seen: Mapping[str, HardwareFacts]) -> fabric.Fabric | str | None:
    """The fabric, or why it is unknown. None if no host is on one."""
    active = {
        host: port
        for host, facts in seen.items()
        for port in reversed(facts.ports)
        if port.link_layer == INFINIBAND and port.state == "ACTIVE"
    }
    why = None
    for host, port in list(active.items())[:_HOSTS_TRIED]:
        where = ("--Ca", port.adapter, "--Port", str(port.number))
        request = call(programs.run, "ibnetdiscover", *where, timeout=_SWEEP_SECONDS)
        outcome = ask(connection, {host: request}, _SWEEP_SECONDS + 20)[host]
        if not isinstance(outcome, Reply):
            why = outcome.message
        elif not (outcome.answer.ok and outcome.answer.out):
            why = outcome.answer.complaint
        elif (swept := fabric.parse(outcome.answer.out)).switches:
            return swept
        else:
            why = "it shows no switch"
    return why and f"ibnetdiscover failed on {hostlist.fold(list(active)[:_HOSTS_TRIED])}: {why}"


def hosts_of_adapters(
    swept: fabric.Fabric, model: Cluster | None, seen: Mapping[str, HardwareFacts]
) -> dict[str, str]:
    guids = {port.guid: host for host, facts in seen.items() for port in facts.ports if port.guid}
    names = {own: host for host, own in paired(model.hostnames).items()} if model else {}
    return fabric.hosts_of(swept, guids, names)


def adapters_on(adapters: Mapping[str, str], hosts: Collection[str]) -> dict[str, str]:
    return {adapter: host for adapter, host in adapters.items() if host in hosts}


def compare_saved(site: Site, path: Path, chosen: Collection[str]) -> Iterator[Finding]:
    saved = read_saved(path)
    adapters = adapters_on(hosts_of_adapters(saved, site.cluster, {}), site.config.line_of)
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
    swept = sweep(connection, seen)
    if isinstance(swept, fabric.Fabric):
        adapters = adapters_on(hosts_of_adapters(swept, site.cluster, seen), site.config.line_of)
        cabled = {n for n in seen if any(p.link_layer == INFINIBAND for p in seen[n].ports)}
        yield from cabling_checks.switches(site.config, fabric.cabling(swept, adapters), cabled)
    elif swept:
        yield found("not-judged", f"the cabling was not checked: {swept}", fix=INSTALL_FIX)
