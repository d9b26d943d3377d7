"""All roles, in the order in which a plan lists them, and the inventory's groups of hosts."""

from clustergen.model.loader import Site
from clustergen.rendering.host_files import has_local_database
from clustergen.rendering.roles import base, daemons
from clustergen.services import AFTER_THE_DAEMONS, BEFORE_THE_DAEMONS
from clustergen.services.spec import Groups

_SPECS = (*base.SPECS, *BEFORE_THE_DAEMONS, *daemons.SPECS, *AFTER_THE_DAEMONS)
ROLES = {spec.name: spec for spec in _SPECS}
KEY_ROLES = {spec.key: spec.name for spec in _SPECS if spec.key}  # by the key's name


def _slurm_groups(site: Site) -> dict[str, list[str]]:
    cluster = site.cluster
    declared = [(line, line.declared) for line in site.config.nodes if line.declared]
    up = [(line, spec) for line, spec in declared if not spec.down]
    ours = [(line, spec) for line, spec in up if cluster.nodes[line.group].managed]
    database = [cluster.database_host] if site.config.dbd and cluster.database_host else []
    login = cluster.login.names if cluster.login else []
    services = list(dict.fromkeys([*cluster.controllers.names, *database, *login]))
    compute = [host for line, _ in ours for host in line.hosts]
    managed = list(dict.fromkeys((*services, *compute)))
    return {
        "slurm_primary": cluster.controllers.names[:1],
        "slurm_acting": [cluster.acting_controller],
        "slurm_controllers": cluster.controllers.names,
        "slurm_database": database,
        "slurm_mariadb": database if has_local_database(site) else [],
        "slurm_login": login,
        "slurm_services": services,
        "slurm_compute": compute,
        "slurm_gpu": [
            host
            for line, spec in ours
            if spec.cards and spec.has_nvidia_gpus
            for host in line.hosts
        ],
        "slurm_autodetect": [host for line, spec in ours if spec.autodetect for host in line.hosts],
        "slurm_managed": managed,
        # Slurm prefers a local slurm.conf, so these nodes must have none.
        "slurm_configless": managed[len(services) :] if cluster.slurm.configless else [],
        "slurm_munge": managed if cluster.slurm.auth == "munge" else [],
    }


def host_groups(site: Site) -> dict[str, list[str]]:
    """Only the hosts that are ours to change: not those that are down or imaged elsewhere."""
    groups = _slurm_groups(site)
    for spec in _SPECS:
        if spec.hosts:
            groups[spec.group] = list(dict.fromkeys(spec.hosts(site, groups)))
    return groups


def roles_in_play(groups: Groups) -> list[str]:
    """Without the services that the model does not ask for, whose files then need no reading."""
    return [name for name, spec in ROLES.items() if groups[spec.group] or not spec.field]
