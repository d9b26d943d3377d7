"""What the hosts need beside Slurm's files: declarations, addresses, limits and settings."""

import json
import re

from clustergen.host.spec.settings import Settings
from clustergen.model.cluster import paired
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import associations_of
from clustergen.model.lowering.deep_plan import deep_settings
from clustergen.rendering.grafana import dashboard
from clustergen.rendering.jinja import fill
from clustergen.slurm.expectations import expectations


def conf_server(site: Site) -> str | None:
    """Where a configless node fetches its files. Backups can be listed from 23.11."""
    cluster, settings = site.cluster, site.config.settings
    if not cluster.slurm.configless:
        return None
    port = settings.text("SlurmctldPort", "6817").partition("-")[0]
    hosts = site.config.controllers[: None if site.config.release >= "23.11" else 1]
    return ",".join(f"{host}:{port}" for host in hosts)


def has_local_database(site: Site) -> bool:
    return bool(site.config.dbd) and not site.cluster.accounting.database.host


def hardware(site: Site) -> str:
    server = conf_server(site)
    data = {
        "health": site.cluster.slurm.health_mode,
        "own_check": site.config.own_health_check,
        "conf_server": server and server.partition(",")[0],
        "own_prologs": site.config.own_prologs,
        "lines": [identical.to_json() for identical in expectations(site.config)],
    }
    return json.dumps(data) + "\n"


def _hosts(site: Site) -> str:
    names = paired(site.cluster.hostnames)
    return "".join(
        f"{address} {' '.join(dict.fromkeys((names.get(host, host), host)))}\n"
        for host, address in paired(site.cluster.addresses).items()
        if re.fullmatch(r"[0-9.]+|.*:.*", address)
    )


def _service_settings(site: Site) -> Settings:
    cluster, config = site.cluster, site.config
    database = config.dbd.text("StorageLoc", "slurm_acct_db")
    return Settings(
        cluster=cluster.name,
        state_dir=config.settings.text("StateSaveLocation", "/var/spool"),
        spool_dir=config.settings.text("SlurmdSpoolDir", "/var/spool/slurmd"),
        database=database if has_local_database(site) else None,
        backup_dir=cluster.backup.dir,
        backups_kept=cluster.backup.keep,
        metrics_dir=cluster.monitoring.metrics_dir,
        interval=cluster.monitoring.interval,
        summary_in_output=cluster.monitoring.summary_in_output,
        mail=cluster.notices.mail.without_password() if cluster.notices.mail else None,
        expires_former_users=cluster.offboarding.users,
        deep_plan=deep_settings(cluster).to_json() if cluster.health.deep.is_set_up else None,
        tests_after_repair=cluster.health.deep.chosen_tests
        if cluster.health.deep.is_set_up
        else (),
    )


def host_files(site: Site) -> dict[str, str]:
    files = {"hardware.json": hardware(site), "hosts": _hosts(site)}
    files["site.json"] = json.dumps(_service_settings(site)._asdict()) + "\n"
    if site.config.has_database:
        files["accounts.json"] = json.dumps(associations_of(site.cluster).to_json()) + "\n"
    if site.cluster.monitoring.grafana_dashboard:
        files["prometheus/grafana-dashboard.json"] = dashboard(site.cluster.name)
    if site.cluster.is_production:
        files["limits.conf"] = fill("limits.conf")
    return files
