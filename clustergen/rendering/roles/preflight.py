"""What preflight checks each host against, before any role runs."""

from collections.abc import Sequence

from clustergen.host.spec.needs import Needs
from clustergen.host.system.slurm_packages import NVML_PLUGIN
from clustergen.model.cluster import paired
from clustergen.model.loader import Site
from clustergen.rendering.roles.base import repositories, service_users
from clustergen.rendering.roles.daemons import uses_cgroups
from clustergen.rendering.roles.packages import DISTRIBUTIONS, packages_of, slurm_packages
from clustergen.rendering.roles.table import ROLES, host_groups, roles_in_play
from clustergen.services import firewall, home_client


def _packages_by_group(roles: Sequence[str], distribution: str, build: str) -> dict[str, list[str]]:
    packages = {"slurm_autodetect": [*slurm_packages()[distribution][NVML_PLUGIN][build]]}
    for spec in (ROLES[role] for role in roles):
        packages.setdefault(spec.group, []).extend(packages_of(spec.folder, distribution, build))
    return {group: names for group, names in packages.items() if names}


def needs(site: Site) -> Needs:
    cluster, build = site.cluster, site.cluster.packages.slurm
    names, addressed = paired(cluster.hostnames), paired(cluster.addresses)
    home_server = cluster.home.server if cluster.home else None
    servers = dict.fromkeys((*cluster.controllers.names, cluster.database_host, home_server))
    peers = [names.get(host, host) for host in servers if host and host not in addressed]
    roles = roles_in_play(host_groups(site))
    return Needs(
        release=site.config.release,
        build=build,
        repositories=repositories(site, with_index=True),
        packages={name: _packages_by_group(roles, name, build) for name in DISTRIBUTIONS},
        slurm_packages=slurm_packages(),
        services=service_users(site),
        people={name: user.uid for name, user in cluster.users.items()},
        peers=peers if len(cluster.all_hosts) > 1 else [],
        cgroups=uses_cgroups(site),
        homes={home_client.SERVICE.group: cluster.home.path} if cluster.home else {},
        slurm_key=site.config.uses_slurm_key and cluster.slurm.auth != "slurm",
        firewall=firewall.rules(site),
    )
