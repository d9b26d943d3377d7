"""The rotation of the logs of Slurm's daemons."""

import re

from clustergen.host.system import logrotate
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.services.spec import Context, Groups, Inputs, RoleSpec, Template


def _hosts(site: Site, groups: Groups) -> list[str]:
    daemons = [*groups["slurm_controllers"], *groups["slurm_database"], *groups["slurm_compute"]]
    return daemons if site.cluster.is_production else []


def _inputs(context: Context) -> Inputs:
    settings, dbd = context.site.config.settings, context.site.config.dbd
    paths = {
        "slurmctld": settings.text("SlurmctldLogFile"),
        "slurmd": settings.text("SlurmdLogFile"),
        "slurmdbd": dbd.text("LogFile"),
    }
    # Where a name has %n or %h, logrotate matches it with a star.
    patterns = {daemon: re.sub("%[nh]", "*", path) for daemon, path in paths.items()}
    logs = {d: path for d, path in patterns.items() if re.fullmatch(r"/(?!dev/)[\w./*+@-]+", path)}
    rules = Template("logrotate", "/etc/logrotate.d/clustergen")
    on_the_host = {"unrotated": call(logrotate.unrotated, logs)}
    return Inputs({"slurm_logs_files": logs}, [rules], host_values=on_the_host)


SERVICE = RoleSpec(
    "slurm_logs",
    group="slurm_logged",
    part="upkeep",
    subject="the rotation of logs",
    inputs=_inputs,
    hosts=_hosts,
    installs_early=True,
)
