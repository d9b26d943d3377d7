"""A firewall must let in every host of the cluster, and must never close the way in for SSH."""

from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, error
from clustergen.model.cluster import Cluster
from clustergen.model.lowering import ports
from clustergen.slurm.config import SlurmConfig


def addresses(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if not cluster.firewall.is_on or cluster.firewall.networks:
        return
    known, place = ports.ip_addresses(cluster), cluster.place("firewall")
    unknown = hostlist.fold(host for host in cluster.all_hosts if host not in known)
    if (unknown and len(cluster.all_hosts) > 1) or cluster.dynamic_nodes:
        message = f"the firewall needs the IP addresses of {unknown or 'the dynamic nodes'}"
        fix = "name the cluster's network, as in `firewall: {networks: 10.1.0.0/16}`"
        yield error("firewall", message, fix, place)


def closed_ports(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if not cluster.firewall.is_on:
        return
    closed, place = ports.ports_of(cluster, config), cluster.place("firewall")
    if not closed[ports.SRUN]:
        message = "without SrunPortRange, srun listens on any port"
        yield error("firewall", message, "give it a range under slurm.conf", place)
    ssh = cluster.ssh.port or 22
    for name in (name for name in closed if any(ssh in span for span in closed[name])):
        message = f"the ports of {name} include {ssh}, on which you reach the hosts by SSH"
        yield error("firewall", message, f"give {name} other ports", place)


CHECKS = (addresses, closed_ports)
