import shutil
import sys

import yaml

from benchmarks.timing import CLUSTERGEN, medians, once, row
from tests.support.sites import TUTORIAL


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
    imports, small, large, huge = medians(
        lambda: once(sys.executable, "-c", "import jinja2, yaml; from pydantic import BaseModel"),
        *(
            rendering(m, folder)
            for m in (TUTORIAL, large_site(folder, 10_000), large_site(folder, 60_000))
        ),
    )
    row(
        "`render`, the tutorial",
        small.seconds,
        "importing pydantic, Jinja2 and PyYAML",
        imports.seconds,
        3,
    )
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
