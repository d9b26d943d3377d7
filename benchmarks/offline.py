import functools
import itertools
import multiprocessing
import shutil
import sys

import yaml

from benchmarks.timing import CLUSTERGEN, medians, once, row
from tests.support.fabrics import fabric_text, rail_cables
from tests.support.sites import TUTORIAL, write_model


def large_site(folder, nodes):
    """100 groups, 100 partitions and 5,000 users."""
    hardware = {"sockets": 2, "cores_per_socket": 32, "memory": "1T", "gpus": {"h100": 8}}
    model = {
        "name": "large",
        "slurm": {"version": "24.11"},
        "controllers": "head",
        "nodes": {
            f"g{n}": {"hosts": f"r{n}n[001-{nodes // 100:03d}]", **hardware} for n in range(100)
        },
        "partitions": {
            f"p{n}": {"nodes": [f"g{n}", f"g{(n + 1) % 100}"], "default": n == 0}
            for n in range(100)
        },
        "accounts": {
            f"a{n}": {"shares": n + 1, "users": [f"u{n}_{u}" for u in range(50)]}
            for n in range(100)
        },
    }
    (folder / f"{nodes}.yaml").write_text(yaml.safe_dump(model))
    return folder / f"{nodes}.yaml"


def rendering(model, folder):
    def trial():
        shutil.rmtree(folder / "out", ignore_errors=True)
        return once(*CLUSTERGEN, "render", model, "-o", folder / "out")

    return trial


def render(folder):
    imports, checked, small, large, huge = medians(
        lambda: once(sys.executable, "-c", "import jinja2, yaml; from pydantic import BaseModel"),
        lambda: once(*CLUSTERGEN, "check", TUTORIAL),
        *(
            rendering(m, folder)
            for m in (TUTORIAL, large_site(folder, 10_000), large_site(folder, 60_000))
        ),
    )
    for command, cost in (("check", checked), ("render", small)):
        against = "importing pydantic, Jinja2 and PyYAML"
        row(f"`{command}`, the tutorial", cost.seconds, against, imports.seconds, 2)
    row("`render`, 10,000 nodes", large.seconds, "the tutorial", small.seconds, 3)
    row("its memory", large.megabytes, "the limit", 200, 1, "MB")
    row("`render`, 60,000 nodes", huge.seconds, "10,000 nodes", large.seconds, 6)


def importing(folder, nodes):
    """A line a node, each with its own address, in ten kinds."""
    lines = ["ClusterName=big", "SlurmctldHost=head", "GresTypes=gpu", "PartitionName=p Nodes=ALL"]
    lines += [
        f"NodeName=n{n:05d} NodeAddr=10.0.{n // 250}.{n % 250 + 1} CPUs=128 Sockets=2 CoresPerSocket=32 "
        f"ThreadsPerCore=2 RealMemory={500000 + n * 10 // nodes} Gres=gpu:a100:8 State=UNKNOWN"
        for n in range(nodes)
    ]
    (home := folder / str(nodes)).mkdir()
    (home / "slurm.conf").write_text("\n".join(lines))
    (home / "gres.conf").write_text("Name=gpu Type=a100 File=/dev/nvidia[0-7]")
    return lambda: once(
        *CLUSTERGEN, "import", home / "slurm.conf", "-o", home / "cluster.yaml", "--force"
    )


def import_(folder):
    tutorial, small, large = medians(
        rendering(TUTORIAL, folder), importing(folder, 1000), importing(folder, 10_000)
    )
    row(
        "`import`, 1,000 one-node lines",
        small.seconds,
        "`render` of the tutorial",
        tutorial.seconds,
        2,
    )
    row("`import`, 10,000 one-node lines", large.seconds, "1,000 lines", small.seconds, 10)


def _kernel_log(folder, megabytes):
    """One line in 50 is an Xid."""
    usual = "Feb 23 16:24:18 g1 kernel: [ 1234.567890] nvme nvme0: I/O tag 12 queue 12 timeout, polled\n"
    xid = "Feb 23 16:24:18 g1 kernel: [ 1234.567890] NVRM: Xid (PCI:0000:9b:00): 31, pid=7, name=a, Ch 8\n"
    block, path = usual * 49 + xid, folder / f"{megabytes}.log"
    with path.open("w") as log:
        log.writelines(itertools.repeat(block, megabytes * 10**6 // len(block)))
    return lambda: once(*CLUSTERGEN, "validate", write_model(folder), "--capture", f"g1={path}")


def _fabric(folder, hosts):
    """8 rails, with 32 hosts on each leaf, and 16 spines. Each line has ibnetdiscover's comment."""
    names = [f"n{n:05}" for n in range(hosts)]
    text = fabric_text(rail_cables([names[n : n + 32] for n in range(0, hosts, 32)], 8, 16))
    comment = '\t\t# lid 11 lmc 0 "MF0;leaf1:MQM9700/U1" lid 1 4xNDR' * 3
    (folder / f"{hosts}.txt").write_text(text.replace("]\n", f"]{comment}\n"))


def large_inputs(folder):
    for hosts in (1000, 10_000):  # in a child, as a command's peak memory starts at its parent's
        child = multiprocessing.Process(target=_fabric, args=(folder, hosts))
        child.start()
        child.join()
    fabrics = [
        functools.partial(once, *CLUSTERGEN, "discover", "--fabric", f"{hosts}.txt", cwd=folder)
        for hosts in (1000, 10_000)
    ]
    site = folder / "site"
    site.mkdir()
    costs = medians(_kernel_log(site, 20), _kernel_log(site, 200), *fabrics, runs=3)
    for what, small, large in (
        ("`validate --capture`, a kernel log of 200 MB", *costs[:2]),
        ("`discover --fabric`, 10,000 hosts with 8 adapters", *costs[2:]),
    ):
        row(what, large.seconds, "a tenth of that", small.seconds, 10)
        row("its memory", large.megabytes, "the limit", 300, 1, "MB")
