"""The settings of the site's own pyxis and enroot."""

from clustergen.host.services import pyxis as host_side
from clustergen.services.spec import Checks, Context, Inputs, RoleSpec, Template, where_users_work


def _plugin(context: Context) -> str:
    return context.site.cluster.containers.pyxis or ""


def _inputs(context: Context) -> Inputs:
    folders = {
        "clustergen-pyxis.conf": "/etc/slurm/plugstack.conf.d",
        "clustergen-enroot.conf": "/etc/enroot/enroot.conf.d",
    }
    templates = [Template(name, f"{folder}/{name}", name) for name, folder in folders.items()]
    return Inputs({"pyxis_plugin": _plugin(context)}, templates)


SERVICE = RoleSpec(
    "pyxis",
    group="slurm_pyxis",
    part="users",
    subject="the settings of enroot and pyxis",
    inputs=_inputs,
    hosts=lambda site, groups: where_users_work(groups) if site.cluster.containers.pyxis else [],
    field="containers.pyxis",
    checks=Checks(_plugin, host_side.is_installed, host_side.is_installed),
)
