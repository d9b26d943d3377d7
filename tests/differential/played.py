"""Plays a scenario against real daemons, on the files that a small model renders."""

from pathlib import Path

import yaml

from clustergen import load, render
from tests.differential.real_slurm import RealSlurm
from tests.support.sites import merged, write_model

# The nodes have no cgroup, no NVML and none of our programs.
_WITHOUT_A_HOST = """
slurm: {health_check: "off", conf: {SlurmdParameters: config_overrides, SlurmdSpoolDir: /var/lib/slurm/%n}}
node_login: {needs_job: false}
nodes: {gpu: {hosts: g1, autodetect: false}}
"""


def files_of(folder, release, change):
    change = yaml.safe_load(change) if isinstance(change, str) else change
    model = merged(yaml.safe_load(_WITHOUT_A_HOST), merged(change, {"slurm": {"version": release}}))
    files = render(load(write_model(folder, model)))
    own = {name.removeprefix("scripts/"): text for name, text in files.items()}
    own["cgroup.conf"] = "CgroupPlugin=disabled\n"
    return {name: text for name, text in own.items() if "/" not in name}


def play(scenario, release, files):
    with RealSlurm(release) as slurm:
        path = Path(__file__).with_name("scenarios") / f"{scenario}.py"
        return slurm.play(path, files, ["g1", "g2", "spare"])
