"""Mounts of shared file systems that exist already."""

from clustergen.host.services import shared_mounts as host_side
from clustergen.services.spec import (
    Checks,
    Context,
    Inputs,
    RoleSpec,
    Template,
    mount_unit,
    variables_of,
    where_users_work,
)


def _settings(context: Context) -> host_side.Settings:
    mounts = context.site.cluster.mounts.items()
    units = {
        mount_unit(path): host_side.Mount(path.rstrip("/"), one.source, one.type, one.options)
        for path, one in mounts
    }
    return host_side.Settings(units)


def _inputs(context: Context) -> Inputs:
    mounts = _settings(context)
    templates = [
        Template("shared.mount", f"/etc/systemd/system/{unit}", f"units/{unit}", unit)
        for unit in mounts.units
    ]
    return Inputs(variables_of("shared_mounts", mounts), templates)


SERVICE = RoleSpec(
    "shared_mounts",
    group="slurm_mounting",
    part="users",
    subject="the shared file systems",
    inputs=_inputs,
    hosts=lambda site, groups: where_users_work(groups) if site.cluster.mounts else [],
    field="mounts",
    checks=Checks(_settings, host_side.needs, host_side.health),
)
