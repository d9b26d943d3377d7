from pathlib import Path

from clustergen.cli.options import AsJson, ClusterOrConf, SlurmVersion
from clustergen.cli.results import finish
from clustergen.findings import counted, has_errors


def check(
    cluster: ClusterOrConf = Path(), slurm_version: SlurmVersion = None, as_json: AsJson = False
) -> None:
    """Find the mistakes in a cluster.yaml or a slurm.conf. No host is contacted.

    Example: clustergen check /etc/slurm/slurm.conf --slurm-version 25.05
    """
    from clustergen.importer import handwritten

    if path := handwritten.slurm_conf_at(cluster):
        config, findings = handwritten.examine(path, slurm_version)
    else:
        _, config, findings = handwritten.open_either(cluster, slurm_version)
    gpus = sum(len(line.hosts) * line.amount("gpu") for line in config.nodes)
    declared = [(len(line.hosts), line.declared.cards) for line in config.nodes if line.declared]
    instances = sum(hosts * len(card.mig) for hosts, cards in declared for card in cards)
    gpus += sum(hosts for hosts, cards in declared for card in cards if card.mig) - instances
    sizes = [(len(config.line_of), "node"), (gpus, "GPU"), (len(config.partitions), "partition")]
    if instances:
        sizes.insert(2, (instances, "MIG instance"))
    verdict = f"{'fails' if has_errors(findings) else 'passes'} on Slurm {config.release}"
    name, size = config.settings.text("ClusterName", "it"), ", ".join(counted(*s) for s in sizes)
    summary = f"{name} {verdict} ({size})"
    finish(findings, as_json, summary, release=config.release)
