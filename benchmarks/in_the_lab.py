import contextlib
import os
import sys

from benchmarks.timing import CLUSTERGEN, medians, once, row
from tests.support.labs import Lab, cli
from tests.support.sites import write_model


@contextlib.contextmanager
def lab_of(folder, hosts, change=""):
    model = write_model(
        folder / "site",
        f"nodes: {{gpu: {{hosts: 'g[01-{hosts - 1:02d}]', gpus: {{a100: 8}}}}}}\n{change}",
    )
    options = ("--preinstall", "--max-hosts", hosts, "--until-exit-of", os.getpid(), "--json")
    up = cli("lab", "up", model, "-o", folder / "lab", *options, expect=0)
    try:
        lab = Lab(folder / "lab", up.json["hosts"])
        lab.apply()
        cli("render", lab.folder, "-o", folder / "rendered", expect=0)
        yield lab
    finally:
        cli("lab", "down", folder / "lab", expect=0)


def ping(folder):
    """With pipelining, 20 forks, and connections that stay open from the run before."""
    return lambda: once(
        sys.executable, "-m", "ansible.cli.adhoc", "all", "-m", "ping", cwd=folder / "rendered"
    )


def health_check(lab):
    script = """
import glob, statistics, subprocess, time
home = glob.glob("/usr/local/lib/clustergen/*-cpython*")[0]
def took(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, cwd=home, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
turns = [(took("clustergen-health"), took("python3", "-c", "import pynvml")) for _ in range(31)]
print(*map(statistics.median, zip(*turns)))
"""
    check, imported = map(float, lab.host("g01").check_output("python3 -c %s", script).split())
    row("one health check of 8 GPUs", check, '`python3 -c "import pynvml"`', imported, 3)


def validate(folder):
    for hosts in (8, 32):
        with lab_of(folder, hosts) as lab:
            ours, theirs = medians(
                lambda: once(*CLUSTERGEN, "validate", lab.folder), ping(folder), runs=5
            )
            row(
                f"`validate`, {hosts} hosts",
                ours.seconds,
                "`ansible all -m ping`",
                theirs.seconds,
                1,
            )
            if hosts == 8:
                health_check(lab)
