"""Random changes to a lab's model, and the mishaps that may meet each command."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading

import yaml

from clustergen.lab.access import ssh_command
from tests.support.changes import boot_new_hosts, drop_host
from tests.support.labs import eventually

MODEL = """
controllers: [head, head2]
slurm: {state_dir: /srv/state, conf: {SlurmctldTimeout: 14}}
nodes:
  spare: {hosts: s1, sockets: 2, cores_per_socket: 8, memory: 64G, gpus: {a100: 4}}
  cpu: {hosts: c1, cpus: 4, memory: 8G}
partitions:
  main: {nodes: ALL}
  closed: {nodes: gpu}
accounts:
  vision: {shares: 40, users: [user1]}
  speech: {shares: 1}
backup: {keep: 2}
"""
SPARE = yaml.safe_load(MODEL)["nodes"]["spare"]
SPARES_GPUS = [
    [{"type": "a100", "count": 4}],
    [{"type": "a100", "count": 4, "shards": 2}],
    [{"type": "a100", "mig": {"3g.40gb": 2}}, {"type": "a100", "count": 3}],
]
DEAD_GPU = {"reason": "RMA", "dead_gpus": "0000:1a:00.0"}
# A path in the model, and its values. None leaves the field out. g1's GPUs never change.
CHOICES = [
    ("slurm.conf.KillWait", [None, 5, 20]),
    ("slurm.conf.SlurmdPidFile", [None, "/run/other.pid"]),
    ("slurm.conf.ReconfigFlags", [None, "null"]),  # without ours, Slurm reopens a closed partition
    ("slurm.slurmdbd_conf.MessageTimeout", [None, 20]),
    ("partitions.main.max_time", [None, "2d", "5d"]),
    ("partitions.extra", [None, {"nodes": "gpu"}]),
    ("nodes.spare", [None, SPARE]),
    ("nodes.spare.gpus", SPARES_GPUS),
    ("nodes.spare.gpus", SPARES_GPUS),
    ("nodes.gpu.features", [None, "fast"]),
    ("exceptions.g2", [None, DEAD_GPU]),
    ("exceptions.s1", [None, {"reason": "fan", "down": True}]),
    ("accounts.vision.shares", [20, 40, 60]),
    ("qos.few", [None, {"per_user": {"gpus": 6}}]),
    ("monitoring.sampler", [None, True]),
]


def _section(model, path):
    for name in path.split(".")[:-1]:
        model = model.setdefault(name, {})
    return model


def change_model(lab, rng):
    """Returns what it changed."""
    model = yaml.safe_load(lab.model.read_text())
    has_spare = "spare" in model["nodes"]
    path, values = rng.choice(
        [c for c in CHOICES if has_spare or c[0] not in ("nodes.spare.gpus", "exceptions.s1")]
    )
    section, field = _section(model, path), path.rpartition(".")[2]
    if path == "nodes.spare":
        value = None if has_spare else SPARE
        model.get("exceptions", {}).pop("s1", None)
    else:
        now = "null" if section.get(field, "") is None else section.get(field)
        value = rng.choice([one for one in values if one != now])
    section.pop(field, None)
    if value is not None:
        section[field] = None if value == "null" else value
    lab.model.write_text(yaml.safe_dump(model, sort_keys=False))
    if path == "nodes.spare":
        drop_host(lab, "s1") if has_spare else boot_new_hosts(lab)
    return f"{path} = {value}"


def _on(lab, host, command):
    subprocess.run([*ssh_command(lab.folder, host), command], capture_output=True, check=False)


def mishap(lab, kind, host):
    """How to take something away, and how to bring it back."""
    until_told = "until test -e /home/back; do sleep 0.3; done; rm /home/back"
    no_ssh = f"systemd-run sh -c 'systemctl stop ssh; {until_told}; systemctl start ssh'"

    def ssh_back():
        lab.sh("touch /home/back")
        eventually(lambda: not lab.head.file("/home/back").exists and lab.answer(host, "echo up"))

    def power_on():
        eventually(lambda: not lab.answer("c1", "echo up"))
        boot_new_hosts(lab)

    return {
        "ssh": (lambda: _on(lab, host, no_ssh), ssh_back),
        "power": (lambda: _on(lab, "c1", "systemctl poweroff"), power_on),
        "slurmdbd": (
            lambda: _on(lab, "head", "systemctl stop slurmdbd"),
            lambda: lab.sh("systemctl reset-failed; systemctl start slurmdbd"),
        ),
    }[kind]


@contextlib.contextmanager
def away(lab, kind, host, after):
    take, bring_back = mishap(lab, kind, host)
    timer = threading.Timer(after, take)
    timer.start()
    if not after:
        timer.join()
    try:
        yield
    finally:
        timer.join()
        bring_back()


@contextlib.contextmanager
def full(lab, host, folder):
    """A full disk with the same files takes the folder's place, so that nothing can be written."""
    fill = (
        f"mkdir -p /root/full {folder}; mount -t tmpfs -o size=30M tmpfs /root/full;"
        f" cp -a {folder}/. /root/full; cat /dev/zero > /root/full/filler;"
        f" mount --bind /root/full {folder}"
    )
    with lab.meddled(host, fill, f"umount --lazy {folder} /root/full"):
        yield


def git(folder, *arguments):
    names = ("-c", "user.name=admin", "-c", "user.email=admin@example.org")
    subprocess.run(["git", "-C", folder, *names, *arguments], check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "cluster.yaml")
    git(folder, "commit", "--allow-empty", "-m", "Change the model")


def command(*arguments, kill=None):
    """`kill` is a way and a time. Returns the codes of its errors, or None if it was killed."""
    line = [sys.executable, "-m", "clustergen", *map(str, arguments), "--json"]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(line, stdout=out, stderr=err, start_new_session=True)
        try:
            process.wait(kill[1] if kill else 900)
        except subprocess.TimeoutExpired:
            send = os.kill if kill and kill[0] == "kill" else os.killpg
            send(process.pid, signal.SIGINT if kill and kill[0] == "Ctrl-C" else signal.SIGKILL)
            process.wait()
            assert kill, f"{arguments[0]} hangs"
            return None
        out.seek(0), err.seek(0)
        said = err.read()
        assert "Traceback" not in said, said
        errors = [f for f in json.load(out)["findings"] if f["severity"] == "error"]
        assert "internal-error" not in str(errors), errors
        for error in errors:
            print(f"    {error.get('nodes', '')} {error['code']}: {error['message'][:200]}")
        return {error["code"] for error in errors}
