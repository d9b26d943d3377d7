"""A cluster with jobs running and pending, for tests of changes to it."""

import contextlib
import os

import yaml

from clustergen import hostlist
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

MODEL = """
nodes:
  gpu: {hosts: "g[1-2]"}
  spare: {hosts: s1, sockets: 2, cores_per_socket: 8, memory: 64G, gpus: {a100: 4}}
partitions:
  main: {nodes: [gpu, spare]}
  closed: {nodes: gpu}
accounts:
  science: {}
  vision: {shares: 40, users: [user1]}
  speech: {users: [user2]}
"""
# Each start of a job leaves a line, so that one which started twice would show.
SCRIPT = "echo $SLURM_JOB_ID >> ~/starts; sleep 3000"


@contextlib.contextmanager
def busy_lab(release, tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall", "--slurm-version", release) as lab:
        lab.release = release
        lab.apply()
        lab.running = [
            lab.start("user1", options, SCRIPT) for options in ("-w g1 --gres=gpu:4", "-w g2")
        ]
        lab.sh("scontrol update partitionname=closed state=down")
        lab.pending = [
            lab.submit("user1", options, SCRIPT) for options in ("-w g1 --gres=gpu:1", "-p closed")
        ]
        lab.sh(
            "scontrol create reservation reservationname=kept start=now+1day duration=60 nodes=g1 users=root flags=maint"
        )
        eventually(lambda: sorted(lab.sh("cat /home/user1/starts; true").split()) == lab.running)
        yield lab


def assert_nothing_lost(lab):
    queue = dict(line.split(" ", 1) for line in lab.sh("squeue -h -o '%i %T %r'").splitlines())
    assert [queue.get(job) for job in lab.running] == ["RUNNING None"] * 2
    assert all(queue[job].startswith("PENDING") and "Held" not in queue[job] for job in lab.pending)
    assert sorted(lab.sh("cat /home/user1/starts").split()) == lab.running
    assert [lab.sh("pgrep -c -u user1 -x sleep", node) for node in ("g1", "g2")] == ["1", "1"]
    assert lab.sh("sinfo -h -p closed -o %a") == "down"
    assert "ReservationName=kept" in lab.sh("scontrol show reservation")


def boot_new_hosts(lab):
    cli(
        "lab",
        "up",
        lab.folder,
        "-o",
        lab.folder,
        "--preinstall",
        "--until-exit-of",
        os.getpid(),
        expect=0,
    )


def drop_host(lab, host):
    """Takes a host out of the addresses, which the lab writes as ranges."""

    data = yaml.safe_load(lab.model.read_text())
    pairs = (
        zip(hostlist.expand(k), hostlist.expand(v), strict=True)
        for k, v in data["addresses"].items()
    )
    data["addresses"] = {name: address for pair in pairs for name, address in pair if name != host}
    lab.model.write_text(yaml.safe_dump(data, sort_keys=False))


def steps(outcome):
    return {step["text"]: step for step in outcome.json["steps"]}
