"""The names of the roles' packages, which stand once: in each role's file for the distribution."""

from clustergen.host.spec.needs import SlurmPackages
from clustergen.host.system.slurm_packages import NVML_PLUGIN
from clustergen.rendering import collection
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import Groups

DISTRIBUTIONS = ("Debian", "Ubuntu", "RedHat")
# The parts of Slurm, each with its role and the variable that names its packages by build.
_SLURM_PARTS = {
    **{s.slurm_part: (n, f"__{n}_packages_by_build") for n, s in ROLES.items() if s.slurm_part},
    NVML_PLUGIN: ("slurmd", "__slurmd_nvml_packages_by_build"),
}


def slurm_packages() -> SlurmPackages:
    return {
        distribution: {
            part: collection.role_variables(role, distribution)[variable]
            for part, (role, variable) in _SLURM_PARTS.items()
        }
        for distribution in DISTRIBUTIONS
    }


def packages_of(role: str, distribution: str, build: str) -> list[str]:
    variables = collection.role_variables(role, distribution)
    by_build = variables.get(f"__{role}_packages_by_build")
    return list(by_build[build] if by_build else variables.get(f"__{role}_packages", ()))


def early_packages(groups: Groups, build: str) -> dict[str, dict[str, list[str]]]:
    """By distribution and by due_ group, what a bare host gets along with Slurm's commands."""
    roles = [spec for spec in ROLES.values() if spec.installs_early and groups[spec.group]]
    return {
        distribution: {f"due_{s.name}": packages_of(s.folder, distribution, build) for s in roles}
        for distribution in DISTRIBUTIONS
    }
