"""A hand-written slurm.conf, for the commands that take one in place of a model."""

import re
from collections.abc import Iterator
from pathlib import Path

from clustergen.findings import BadUsage, Finding, Refused, error, has_errors, in_order, warning
from clustergen.model.cluster import Cluster
from clustergen.model.hardware import MAX_GPUS
from clustergen.model.loader import Site, model_file, open_site
from clustergen.model.site import Accounting, Slurm, Ssh, release
from clustergen.model.values import Hostlist, Mistake
from clustergen.slurm import hardware, meaning
from clustergen.slurm.checks import check_config
from clustergen.slurm.checks.hostlists import mistyped_hostlists
from clustergen.slurm.config import SlurmConfig, controller_addresses
from clustergen.slurm.limits import over_limits
from clustergen.slurm.reader import read_config

# After one of these, what was read is not the whole of what was meant.
INCOMPLETE = ("missing-include",)


def slurm_conf_at(path: Path) -> Path | None:
    """The slurm.conf that a command's argument stands for, if it does not stand for a model."""
    if path.is_dir():
        beside = path / "slurm.conf"
        return beside if beside.exists() and not model_file(path).exists() else None
    return path if ".conf" in path.name.lower() and path.suffix not in (".yaml", ".yml") else None


def known_release(text: str | None) -> str | None:
    try:
        return text and release(text)
    except Mistake as mistake:
        raise BadUsage.of(mistake.code, f"--slurm-version {mistake.problem}", mistake.fix) from None


def read(path: Path, wanted_release: str | None) -> tuple[SlurmConfig, list[Finding]]:
    """Raises Refused if the files are past a limit."""
    config, findings = read_config(path, known_release(wanted_release))
    if oversize := list(over_limits(config)):
        raise Refused(*in_order(oversize, config.place))
    return config, findings


def _many_gpus(config: SlurmConfig) -> Iterator[Finding]:
    """Only a warning: Slurm runs with them, and a model can say them under conf."""
    for line in (line for line in config.nodes if line.amount("gpu") > MAX_GPUS):
        if (cards := len(hardware.of_files(line, []).cards)) > MAX_GPUS:
            message = f"{cards:,} GPUs a node are over the {MAX_GPUS} that a model can declare"
            fix = "check that this is the number of GPUs that one node has"
            yield warning("too-large", message, fix, line.place_of("Gres"))


def examine(path: Path, wanted_release: str | None) -> tuple[SlurmConfig, list[Finding]]:
    config, findings = read(path, wanted_release)
    echoes = ("no-nodes", "no-partitions", "unknown-node", "missing-key")
    incomplete = any(finding.code in INCOMPLETE for finding in findings)
    findings += [f for f in check_config(config) if not (incomplete and f.code in echoes)]
    findings += [*mistyped_hostlists(config), *_many_gpus(config)]
    return config, in_order(findings, config.place)


def _reachable_as(config: SlurmConfig) -> tuple[dict[str, str], dict[str, str]]:
    nodes = meaning.nodes(config)
    addresses = {name: node.address for name, node in nodes.items() if node.address != name}
    addresses |= {name: at for name, at in controller_addresses(config.settings) if at != name}
    return addresses, {name: node.hostname for name, node in nodes.items() if node.hostname != name}


def open_handwritten(
    path: Path, wanted_release: str | None, ssh_config: Path | None = None
) -> Site:
    """As a Site whose model says only how the hosts are reached: as you, with no sudo."""
    config, findings = examine(path, wanted_release)
    blocking = [f for f in findings if f.code in (*INCOMPLETE, "no-nodes", "missing-key")]
    addresses, hostnames = _reachable_as(config)
    for name in (*config.line_of, *config.controllers, *addresses.values()):
        if not re.fullmatch(r"[\w:][\w.:-]*", name, re.ASCII):
            line = config.line_of.get(name)
            blocking.append(
                error(
                    "bad-hostlist",
                    f"{name[:60]!r} is not a host's name",
                    "use only letters, digits, '-', '_' and '.'",
                    line.head.place if line else config.place,
                )
            )
    if has_errors(blocking):
        raise Refused(*mistyped_hostlists(config), *blocking)
    cluster = Cluster.model_construct(
        name=config.settings.text("ClusterName").lower(),
        slurm=Slurm(version=config.release, defaults="slurm"),
        controllers=Hostlist(",".join(config.controllers)),
        accounting=Accounting(enabled=False),
        addresses={Hostlist(name): Hostlist(value) for name, value in addresses.items()},
        hostnames={Hostlist(name): Hostlist(value) for name, value in hostnames.items()},
        ssh=Ssh(sudo=False, config=ssh_config),
    )
    return Site(cluster, config, findings)


def open_either(path: Path, wanted_release: str | None, ssh_config: Path | None = None) -> Site:
    if conf := slurm_conf_at(path):
        return open_handwritten(conf, wanted_release, ssh_config)
    if wanted_release or ssh_config:
        message = "--slurm-version and --ssh-config are for a slurm.conf"
        raise BadUsage.of("bad-usage", message, "set slurm.version or ssh.config in the model")
    return open_site(path)
