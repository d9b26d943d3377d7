"""The optional services. Each says all about itself in one file here, and in host/services."""

from importlib import import_module

from clustergen.services.spec import RoleSpec


def _specs(files: str) -> list[RoleSpec]:
    values = (vars(import_module(f"{__name__}.{name}")).items() for name in files.split())
    return [spec for own in values for name, spec in own if name.endswith("SERVICE")]


# In the order in which a plan lists them. A service can use the hosts of those before it.
BEFORE_THE_DAEMONS = _specs("firewall chrony home_server home_client local_users")
AFTER_THE_DAEMONS = _specs("""
    controller_handover auth_slurm sackd auth_jwt slurmrestd sssd login_limits shared_mounts
    open_mpi private_tmp podman apptainer pyxis node_login lmod slurm_logs slurm_backup
    backup_copy backup_sender backup_keeper deep_validation node_repair node_exporter gpu_sampler
    account_terms idle_jobs slurm_watch prometheus alertmanager mail_login
""")
