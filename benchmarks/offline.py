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
