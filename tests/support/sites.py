"""The example sites, small variations of a model, and the command line."""

import contextlib
import json
import multiprocessing
import os
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import yaml
from typer.testing import CliRunner

from clustergen.cli import application

ROOT = Path(__file__).parents[2]
INVENTORIES = ROOT / "inventories"
TUTORIAL = INVENTORIES / "tutorial"
SITES = sorted(path.parent.name for path in INVENTORIES.glob("*/cluster.yaml"))

BASE = """
name: test
slurm: {version: "24.11"}
controllers: head
nodes:
  gpu: {hosts: "g[1-2]", sockets: 2, cores_per_socket: 8, threads_per_core: 2, memory: 64G,
        gpus: {a100: 4}}
partitions:
  main: {nodes: gpu, default: true}
"""


def merged(base, change):
    """`change` laid over `base`. The value DROP removes a key."""
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    whole = {**base, **{key: merged(base.get(key), value) for key, value in change.items()}}
    return {key: value for key, value in whole.items() if value != "DROP"}


def write_model(folder, change="{}", base=BASE):
    """A cluster.yaml: a small valid one, with a change that is given as YAML or as data."""
    change = yaml.load(change, yaml.CSafeLoader) if isinstance(change, str) else change
    data = merged(yaml.load(base, yaml.CSafeLoader), change)
    if isinstance(gpus := change.get("nodes", {}).get("gpu", {}), dict) and "gpus" in gpus:
        data["nodes"]["gpu"]["gpus"] = gpus["gpus"]
    folder.mkdir(exist_ok=True)
    (folder / "cluster.yaml").write_text(yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False))
    return folder / "cluster.yaml"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return self.json["findings"]

    @property
    def codes(self):
        return {finding["code"] for finding in self.findings}

    def checked(self, expect):
        assert "Traceback" not in self.err and "internal-error" not in self.out, self
        assert expect in (None, self.status), f"{self.out[:1500]}\n{self.err[-700:]}"
        return self

    def only(self, code):
        (finding,) = (finding for finding in self.findings if finding["code"] == code)
        return finding


class Runner:
    """Starts the command line as a process."""

    def __init__(self, *prefix, program=(sys.executable, "-m", "clustergen")):
        self.prefix, self.program = prefix, program

    def __call__(self, *arguments, expect=None, **options):
        command = [*self.prefix, *self.program, *map(str, arguments)]
        options = {"stdin": subprocess.DEVNULL, "timeout": 1500, **options}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        return Outcome(done.returncode, done.stdout, done.stderr).checked(expect)


def call_command(*arguments, expect=None, cwd=".", env=None, input=None, **of_a_process):
    """Calls the command's function in this process, unless an option needs another process."""
    if of_a_process:
        return Runner()(*arguments, expect=expect, cwd=cwd, env=env, **of_a_process)
    with contextlib.chdir(cwd), mock.patch.dict(os.environ, env or {}, clear=env is not None):
        done = CliRunner().invoke(
            application(),
            list(map(str, arguments)),
            input,
            catch_exceptions=False,
            prog_name="clustergen",
        )
    return Outcome(done.exit_code, done.stdout, done.stderr).checked(expect)


def _limit_memory():
    in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + 100 * 2**20,) * 2)


def in_little_memory(*arguments, expect):
    """Calls the command in a copy of this process, which may grow by 100 MiB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _limit_memory) as copy:
        return copy.submit(call_command, *arguments, expect=expect).result()


def run_ansible(folder, tool, *arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", f"ansible.cli.{tool}", *arguments],
        cwd=folder,
        env={**os.environ, "LC_ALL": "C.UTF-8", **environment},
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
