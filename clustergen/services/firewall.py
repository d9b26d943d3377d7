"""The firewall that keeps hosts outside the cluster from Slurm's ports."""

from clustergen.findings import Json
from clustergen.model.cluster import reachable_names
from clustergen.model.loader import Site
from clustergen.model.lowering import ports
from clustergen.services.spec import (
    Context,
    Inputs,
    RoleSpec,
    Template,
    drop_in,
    hosts_if,
    own_unit,
)


def rules(site: Site) -> Json | None:
    """The role's variables, without their prefix. Preflight checks each host against them."""
    cluster = site.cluster
    if not cluster.firewall.is_on:
        return None
    spans = {span for own in ports.ports_of(cluster, site.config).values() for span in own}
    names = reachable_names(cluster)
    return {
        "networks": ports.trusted_networks(cluster),
        "ports": [
            f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0])
            for span in sorted(spans, key=lambda span: (span.start, span.stop))
        ],
        "peers": [names[host] for host in cluster.controllers.names],
    }


def _inputs(context: Context) -> Inputs:
    if not (wanted := rules(context.site)):
        return Inputs()
    templates = [
        Template("firewall.nft", "/etc/clustergen/firewall.nft", "firewall.nft", needs="nftables"),
        own_unit("clustergen-firewall.service")._replace(needs="nftables"),
        drop_in("nftables.service")._replace(needs="nftables"),
        Template(
            "slurm.xml", "/etc/firewalld/policies/slurm.xml", "firewalld.xml", needs="firewalld"
        ),
    ]
    return Inputs({f"firewall_{name}": value for name, value in wanted.items()}, templates)


SERVICE = RoleSpec(
    "firewall",
    group="slurm_firewalled",
    part="base",
    subject="the firewall",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.firewall.is_on),
    is_the_same_everywhere=True,  # or the other hosts would turn a new node away
)
