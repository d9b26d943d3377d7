"""Slurm's own files, and the site's scripts that go beside them."""

import re
from codecs import BOM_UTF8
from pathlib import Path

from clustergen.host.spec.settings import PASSWORD_FILE
from clustergen.model.loader import Site
from clustergen.rendering.jinja import BANNER, fill
from clustergen.slurm import topology_yaml
from clustergen.slurm.config import Setting, SlurmConfig
from clustergen.textfile import read_text

# The first pattern that a key matches gives its section.
_SECTIONS = {
    "Cluster and daemons": r"ClusterName|Slurm|Auth|Cred|StateSave|ReturnToService",
    "Jobs on their nodes": r"Proctrack|Task|JobAcctGather|Propagate|Prolog|Epilog|Mpi|Launch",
    "Scheduling": r"Select|Scheduler|Preempt|Topology|Gres|Licenses|Enforce|Reconfig|JobSubmit"
    r"|Def|Max",
    "Priority": r"Priority|FairShare",
    "Accounting": r"Accounting|JobComp|AcctGather",
    "Health check": r"HealthCheck",
    "Other settings": r"",
}

SLURM_FILES = ("slurm.conf", "gres.conf", "cgroup.conf", "topology.conf", "topology.yaml")


def _sections(config: SlurmConfig) -> list[tuple[str, list[Setting]]]:
    sections: dict[str, list[Setting]] = {title: [] for title in _SECTIONS}
    for setting in config.settings:
        title = next(title for title, start in _SECTIONS.items() if re.match(start, setting.key))
        sections[title].append(setting)
    return [(title, settings) for title, settings in sections.items() if settings]


def slurm_files(site: Site) -> dict[str, str]:
    config, database = site.config, site.cluster.accounting.database
    files = {
        "slurm.conf": fill(
            "slurm.conf",
            sections=_sections(config),
            nodes=config.nodes,
            power_actions=config.power_actions,
            node_sets=config.node_sets,
            partitions=config.partitions,
        ),
        "gres.conf": fill(
            "records.conf",
            about="One file for every node. Devices stand in PCI order, as CUDA numbers them.",
            records=config.gres,
        ),
        "cgroup.conf": fill(
            "settings.conf", about="What jobs are held to.", settings=config.cgroup, include=None
        ),
    }
    if config.topology:
        about = "Slurm keeps the nodes of a job close together in this network."
        files["topology.conf"] = fill("records.conf", about=about, records=config.topology)
    if config.topologies:
        files["topology.yaml"] = f"# {BANNER}\n{topology_yaml.text_of(config.topologies)}"
    if config.dbd:
        has_password = database.password_file or database.password_env
        files["slurmdbd.conf"] = fill(
            "settings.conf",
            about="slurmdbd starts only if this file has mode 0600 and belongs to SlurmUser.",
            settings=config.dbd,
            include=PASSWORD_FILE if has_password else None,
        )
    return files


def read_script(path: Path) -> str:
    """Its own bytes, but for a BOM and CRLF, each of which would make it fail every job.

    A byte that is not UTF-8 comes as a lone surrogate, which "surrogateescape" writes back.
    """
    text, data = read_text(path), path.read_bytes()
    if b"\0" in data or b"\n" not in data:  # UTF-16, or lines that end in CR: no shell runs those
        return text
    data = re.sub(rb"\r+\n", b"\n", data).replace(b"\n" + BOM_UTF8, b"\n").rstrip(b"\x1a")
    return data.removeprefix(BOM_UTF8).decode(errors="surrogateescape")


def scripts(site: Site) -> dict[str, str]:
    """By their names under /etc/slurm."""
    files = {name: read_script(path.expanduser()) for name, path in site.cluster.files if path}
    own = files.pop("job_submit", None)
    needs_type, defaults = site.cluster.slurm.require_gpu_type, site.config.gpu_defaults
    if needs_type or defaults:
        entries = (gres for line in site.config.nodes for gres in line.gres)
        types = sorted({gres.type for gres in entries if gres.name == "gpu" and gres.type})
        plain = re.sub(r"[^\w., -]", "?", ", ".join(types))
        usual = next((one.name for one in site.config.partitions if one.is_on("Default")), "")
        rules = {"needs_type": needs_type, "defaults": defaults, "default_partition": usual}
        rules["separator"] = ":" if site.config.release < "23.11" else "/"
        files["job_submit.lua"] = fill("job_submit.lua", own=own, types=plain, **rules)
        if own:
            files["site_job_submit.lua"] = own
    elif own:
        files["job_submit.lua"] = own
    return files
