from pathlib import Path
from typing import Annotated

from clustergen.cli.options import AsJson, ClusterOrConf, SlurmVersion, SshConfig, flag, option
from clustergen.cli.results import finish
from clustergen.findings import Severity, fold_nodes


def status(
    cluster: ClusterOrConf = Path(),
    nodes: Annotated[
        str | None, option("HOSTLIST", "Show only these nodes or node groups, with every detail.")
    ] = None,
    whole: Annotated[
        bool, flag("--all", "Show everything, even if it takes more than a screen.")
    ] = False,
    slurm_version: SlurmVersion = None,
    ssh_config: SshConfig = None,
    as_json: AsJson = False,
) -> None:
    """Show free and busy GPUs, why nodes are drained or down, and the age of the backups.

    Example: clustergen status
    """
    from clustergen.fleet.controller import in_charge
    from clustergen.importer.handwritten import open_either
    from clustergen.reports.idle import idle_jobs
    from clustergen.reports.status import summarise
    from clustergen.reports.status_text import as_text
    from clustergen.validation import upkeep
    from clustergen.validation.validate import chosen_hosts

    site = open_either(cluster, slurm_version, ssh_config)
    chosen = None if nodes is None else set(chosen_hosts(site, nodes))
    seen = in_charge(site.cluster)[1]
    summary = summarise(site, seen, chosen)
    # A node that is out has its own entry, and waiting for its SSH would only cost time.
    away = {*summary.silent_controllers, *(one.node for one in summary.out)}
    kept = upkeep.examine(site, set(site.cluster.all_hosts) - away)
    faults = [finding._replace(severity=Severity.WARNING) for finding in kept.findings]
    summary = summary._replace(faults=faults, backup_ages=kept.backup_ages)
    if site.cluster.monitoring.sampler:
        silent = {one.node for one in summary.out if one.state != "draining"}
        asked = set(seen.nodes if chosen is None else chosen) - silent
        summary = summary._replace(idle=idle_jobs(site, seen.jobs, asked))
    if as_json:
        findings = fold_nodes(summary.findings(site.cluster.controllers.names[0]))
        finish(findings, True, "", **summary.to_json())
    print(as_text(summary, whole or nodes is not None))
