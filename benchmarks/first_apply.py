"""The first `apply` on bare hosts. Each figure is from a lab of its own."""

import os
import shlex
import statistics

from benchmarks.timing import CLUSTERGEN, once, row, with_children
from clustergen.lab.access import ssh_command
from tests.support.labs import lab_in
from tests.support.sites import write_model

_BYTES_FOR_TEN_HOSTS = 6 * 2**30  # twice what they take, as the machine stalls without its caches
INSTALL = (
    "apt-get -qq update -o Acquire::Languages=none && DEBIAN_FRONTEND=noninteractive "
    "SYSTEMD_OFFLINE=1 apt-get -qq install --no-install-recommends"
)


def bare_lab(folder, nodes):
    """A controller, and nodes with 8 GPUs."""
    group = {"hosts": f"g[001-{nodes:03d}]", "gpus": {"a100": 8}}
    change = {"nodes": {"gpu": group}, "accounts": {"a": {"users": ["user1"]}}}
    return lab_in(folder / "lab", write_model(folder / "site", change), "--max-hosts", nodes + 1)


def _asked_for(lab):
    return {host: set(lab.answer(host, "apt-mark showmanual").split()) for host in lab.hosts}


def _installing(lab, packages):
    """Over plain SSH, on all hosts at once."""
    commands = [
        shlex.join([*ssh_command(lab.folder, host), " ".join([INSTALL, *names])])
        for host, names in packages.items()
    ]
    started = "".join(f'{command} & all="$all $!"; ' for command in commands)
    return once("sh", "-ec", started + "for one in $all; do wait $one; done")


def five_hosts(folder):
    turns = []
    for _ in range(3):
        with bare_lab(folder, 4) as lab:
            before = _asked_for(lab)
            ours = once(*CLUSTERGEN, "apply", lab.folder, "--yes")
            packages = {host: names - before[host] for host, names in _asked_for(lab).items()}
        assert "slurmd" in packages["g001"], packages
        with bare_lab(folder, 4) as lab:
            turns.append((ours.seconds, _installing(lab, packages).seconds))
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    row("a first `apply`, 5 hosts", ours, "installing the same packages", theirs, 3)


def growth(folder):
    """The hosts' disks are memory, so a machine with less than 64 GB gets fewer than 100."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    most, costs = min(memory // _BYTES_FOR_TEN_HOSTS * 10, 100), []
    if most <= 10:
        raise SystemExit("the part growth needs a machine with 12 GB of memory or more")
    for nodes in (10, most):
        with bare_lab(folder, nodes) as lab:
            costs.append(with_children(*CLUSTERGEN, "apply", lab.folder, "--yes"))
    few, many = costs
    row(f"a first `apply`, {most} nodes", many.seconds, "10 nodes", few.seconds, most // 10)
    row("its memory, with Ansible and `ssh`", many.megabytes / 1000, "the limit", 1, 1, "GB")
