"""The roles of what jobs use beside Slurm: containers, MPI, a private /tmp and shared mounts."""

from clustergen.host.spec.settings import JOB_CONTAINER_CONF
from clustergen.model.loader import Site
from clustergen.rendering.roles.hosts import mount_unit
from clustergen.rendering.roles.spec import Context, Expression, Groups, Inputs, RoleSpec, Template


def _users_hosts(groups: Groups) -> list[str]:
    """Where users submit jobs, and where those run."""
    return [*(groups["slurm_login"] or groups["slurm_controllers"]), *groups["slurm_compute"]]


def _podman(context: Context) -> Inputs:
    wrapper = Template("podman", "/usr/local/bin/podman", "podman")
    return Inputs(templates=[wrapper] if context.site.cluster.containers.podman else [])


def _pyxis(context: Context) -> Inputs:
    if not (plugin := context.site.cluster.containers.pyxis):
        return Inputs()
    folders = {
        "clustergen-pyxis.conf": "/etc/slurm/plugstack.conf.d",
        "clustergen-enroot.conf": "/etc/enroot/enroot.conf.d",
    }
    templates = [Template(name, f"{folder}/{name}", name) for name, folder in folders.items()]
    return Inputs({"pyxis_plugin": plugin}, templates)


def _open_mpi(context: Context) -> Inputs:
    group = "slurm_login" if context.groups["slurm_login"] else "slurm_controllers"
    return Inputs({"open_mpi_compiles": Expression(f"inventory_hostname in groups.{group}")})


def _private_tmp(context: Context) -> Inputs:
    if not (folder := context.site.cluster.private_tmp_dir):
        return Inputs()
    return Inputs(
        {"private_tmp_dir": folder, "private_tmp_shared": context.site.config.release >= "23.02"},
        [Template("job_container.conf", JOB_CONTAINER_CONF, "job_container.conf")],
    )


def _shared_mounts(context: Context) -> Inputs:
    units = {
        mount_unit(path): {"path": path.rstrip("/"), **mount.model_dump()}
        for path, mount in context.site.cluster.mounts.items()
    }
    templates = [
        Template("shared.mount", f"/etc/systemd/system/{unit}", f"units/{unit}", unit)
        for unit in units
    ]
    return Inputs({"shared_mounts_units": units}, templates)


def _mounting_hosts(site: Site, groups: Groups) -> list[str]:
    return _users_hosts(groups) if site.cluster.mounts else []


SPECS = (
    RoleSpec(
        "shared_mounts",
        group="slurm_mounting",
        part="users",
        subject="the shared file systems",
        inputs=_shared_mounts,
        hosts=_mounting_hosts,
        field="mounts",
    ),
    # These two go with keys of slurm.conf, so they are of its part.
    RoleSpec(
        "open_mpi",
        group="slurm_mpi",
        part="slurm",
        subject="Open MPI",
        inputs=_open_mpi,
        hosts=lambda site, groups: groups["slurm_managed"] if site.cluster.mpi else [],
        field="mpi",
    ),
    RoleSpec(
        "private_tmp",
        group="slurm_private_tmp",
        part="slurm",
        subject="the jobs' private /tmp",
        inputs=_private_tmp,
        hosts=lambda site, groups: groups["slurm_managed"] if site.cluster.private_tmp_dir else [],
        field="private_tmp",
    ),
    RoleSpec(
        "podman",
        group="slurm_podman",
        part="users",
        subject="Podman",
        inputs=_podman,
        hosts=lambda site, groups: (
            groups["slurm_compute"] if site.cluster.containers.podman else []
        ),
        field="containers.podman",
    ),
    RoleSpec(
        "apptainer",
        group="slurm_apptainer",
        part="users",
        subject="Apptainer",
        hosts=lambda site, groups: (
            _users_hosts(groups) if site.cluster.containers.apptainer else []
        ),
        field="containers.apptainer",
    ),
    RoleSpec(
        "pyxis",
        group="slurm_pyxis",
        part="users",
        subject="the settings of enroot and pyxis",
        inputs=_pyxis,
        hosts=lambda site, groups: _users_hosts(groups) if site.cluster.containers.pyxis else [],
        field="containers.pyxis",
    ),
)
