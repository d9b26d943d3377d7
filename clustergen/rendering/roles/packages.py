"""The names of the roles' packages, which stand once: in each role's file for the distribution."""

from clustergen.host.spec.needs import SlurmPackages
from clustergen.host.system.slurm_packages import CLIENT, NVML_PLUGIN
from clustergen.rendering import collection

DISTRIBUTIONS = ("Debian", "Ubuntu", "RedHat")
# The parts of Slurm, each with its role and the variable that names its packages by build.
_SLURM_PARTS = {
    CLIENT: ("slurm_base", "__slurm_base_packages_by_build"),
    "slurmctld": ("slurmctld", "__slurmctld_packages_by_build"),
    "slurmd": ("slurmd", "__slurmd_packages_by_build"),
    "slurmdbd": ("slurmdbd", "__slurmdbd_packages_by_build"),
    NVML_PLUGIN: ("slurmd", "__slurmd_nvml_packages_by_build"),
    "slurm_pam": ("node_login", "__node_login_packages_by_build"),
    "slurm_jwt": ("auth_jwt", "__auth_jwt_packages_by_build"),
    "slurmrestd": ("slurmrestd", "__slurmrestd_packages_by_build"),
    "sackd": ("sackd", "__sackd_packages_by_build"),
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
