"""The TCP ports that Slurm listens on, and the addresses that the firewall lets reach them."""

import contextlib
import ipaddress
import re

from clustergen.model.cluster import Cluster, paired
from clustergen.slurm.config import SlurmConfig

SLURMCTLD, SLURMD, SLURMDBD, SRUN, DATABASE = "slurmctld", "slurmd", "slurmdbd", "srun", "MariaDB"


def _ranges(text: str) -> list[range]:
    """Slurm's own checks name what is no port."""
    found = re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", text)
    return [span for low, high in found if (span := range(int(low), int(high or low) + 1))]


def slurmd_port(config: SlurmConfig, node: str) -> int:
    line = config.line_of[node]
    own = [port for span in _ranges(line.text("Port")) for port in span]
    usual = _ranges(config.settings.text("SlurmdPort")) or [range(6818, 6819)]
    return own[line.hosts.index(node) % len(own)] if own else usual[0][0]


def ports_of(cluster: Cluster, config: SlurmConfig) -> dict[str, list[range]]:
    settings, server = config.settings, cluster.accounting.database.host
    of_nodes = (line.text("Port") for line in config.nodes)
    texts = {
        SLURMCTLD: settings.text("SlurmctldPort", "6817"),
        SLURMD: ",".join(dict.fromkeys((settings.text("SlurmdPort", "6818"), *of_nodes))),
        SRUN: settings.text("SrunPortRange"),
    }
    if cluster.database_host:
        texts[SLURMDBD] = settings.text("AccountingStoragePort", "6819")
    if config.dbd and (not server or server in cluster.all_hosts):
        texts[DATABASE] = config.dbd.text("StoragePort", "3306")
    return {name: _ranges(text) for name, text in texts.items()}


def ip_addresses(cluster: Cluster) -> dict[str, str]:
    """Of the hosts for which the model gives one, and not a name."""
    found = {}
    for host, address in paired(cluster.addresses).items():
        with contextlib.suppress(ValueError):
            found[host] = str(ipaddress.ip_address(address))
    return found


def trusted_networks(cluster: Cluster) -> list[str]:
    """As few as cover exactly the hosts' addresses and the model's networks."""
    given = [*cluster.firewall.networks, *ip_addresses(cluster).values()]
    old = (ipaddress.IPv4Network(one) for one in given if ":" not in one)
    new = (ipaddress.IPv6Network(one) for one in given if ":" in one)
    return [
        *map(str, ipaddress.collapse_addresses(old)),
        *map(str, ipaddress.collapse_addresses(new)),
    ]
