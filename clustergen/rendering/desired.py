"""What the model asks of the hosts, with every file read: the input of planning and rendering."""

from collections.abc import Mapping
from typing import NamedTuple

from clustergen.host.spec.driver import DriverSpec
from clustergen.model.loader import Site
from clustergen.rendering.digests import digest, driver_digest, role_digest
from clustergen.rendering.host_files import host_files
from clustergen.rendering.roles import base, templates
from clustergen.rendering.roles.table import ROLES, host_groups, roles_in_play
from clustergen.rendering.slurm_files import scripts, slurm_files
from clustergen.services.spec import Context, Groups, Inputs


class Desired(NamedTuple):
    site: Site
    files: Mapping[str, str]  # by their names in the rendered folder
    groups: Groups
    roles: Mapping[str, Inputs]
    digests: Mapping[str, str]  # by role
    drivers: Mapping[str, DriverSpec]  # by host
    secrets: Mapping[str, str] = {}  # by role, the digest of its secrets where those are at hand

    @property
    def primary(self) -> str:
        """Or the backup controller that stands in for it."""
        return self.groups["slurm_acting"][0]

    @property
    def stamp(self) -> str:
        return str(self.roles["slurmd"].untracked["__slurmd_stamp"])

    @property
    def installed_files(self) -> Mapping[str, str]:
        """Slurm's files and their companions, from a path on the hosts to a name in `files`."""
        return self.roles["slurm_config"].copies

    @property
    def controller_reads(self) -> dict[str, str]:
        """The digest of each file that slurmctld loads."""
        copies = self.installed_files
        return {path: digest(self.files[copies[path]]) for path in base.controller_files(copies)}

    def digest(self, role: str, host: str) -> str:
        """What the role's receipt holds once the host is up to date."""
        if role == "nvidia_driver":
            return driver_digest(self.digests[role], self.drivers[host])
        return self.digests[role]


def desired_state(site: Site, secrets: Mapping[str, str] = {}) -> Desired:
    files, groups = slurm_files(site) | host_files(site), host_groups(site)
    files |= {f"scripts/{name}": text for name, text in scripts(site).items()}
    roles = {name: spec.inputs_in(Context(site, groups, files)) for name, spec in ROLES.items()}
    files |= {
        template.name: templates.fill(ROLES[name].folder, template, inputs)
        for name, inputs in roles.items()
        for template in inputs.templates
        if template.name
    }
    digests = {name: role_digest(ROLES[name], roles[name], files) for name in roles_in_play(groups)}
    kinds = base.drivers(site, groups["slurm_gpu"])
    drivers = {host: wanted for wanted, hosts in kinds.items() for host in hosts}
    return Desired(site, files, groups, roles, digests, drivers, secrets)
