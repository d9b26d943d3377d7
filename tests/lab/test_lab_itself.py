import os
import signal
import subprocess
from pathlib import Path

import pytest

from clustergen.lab import cgroups, registry
from tests.support.labs import eventually, lab_for
from tests.support.sites import write_model


def processes_of(folder):
    """The supervisor, and every process in the lab's cgroups."""
    homes = cgroups.folders(f"clustergen-lab-{registry.record_of(folder).stem}")
    return {
        int(pid)
        for home in homes
        for f in home.glob("**/cgroup.procs")
        for pid in f.read_text().split()
    }


def machine_state():
    links = subprocess.run(["ip", "-brief", "link"], capture_output=True, check=True).stdout
    ours = (
        sorted(Path("/sys/fs/cgroup").glob("**/clustergen-lab-*")),
        sorted(registry.HOME.glob("*")),
    )
    return Path("/proc/self/mounts").read_text(), links, ours


@pytest.mark.parametrize("end", ["down", "owner exits", "supervisor is killed"])
def test_nothing_is_left_behind(end, tmp_path, cli):
    before, folder = machine_state(), tmp_path / "lab"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        cli(
            "lab", "up", write_model(tmp_path), "-o", folder, "--until-exit-of", owner.pid, expect=0
        )
        pids = processes_of(folder)
        assert len(pids) > 10 and machine_state() != before
        if end == "down":
            cli("lab", "down", folder, expect=0)
        elif end == "supervisor is killed":
            (pid,) = (
                p for p in pids if b"lab.supervisor" in Path(f"/proc/{p}/cmdline").read_bytes()
            )
            os.kill(pid, signal.SIGKILL)
            eventually(lambda: not processes_of(folder))
            cli("lab", "down", tmp_path / "any other", expect=0)  # only empty cgroups awaited this
    eventually(lambda: machine_state() == before)
    assert cli("lab", "ssh", folder, "head", "--", "true").status == 2


def test_a_large_model_is_scaled_and_a_running_lab_can_grow(tmp_path, cli):
    model = write_model(tmp_path, "{nodes: {gpu: {hosts: 'g[1-500]'}}, slurm: {version: '24.05'}}")
    folder = tmp_path / "lab"
    up = ("lab", "up", model, "-o", folder, "--json", "--until-exit-of", os.getpid())
    try:
        first = cli(*up, "--max-hosts", 2, expect=0).json
        assert first["hosts"] == ["head", "g1"]
        assert all(
            words in " ".join(first["notes"])
            for words in ("of 500 hosts", "simulated", "stands in for 24.05")
        )
        assert cli("lab", "ssh", folder, "g1", "--", "touch /kept;", "exit", "7").status == 7
        assert cli(*up, "--max-hosts", 3, expect=0).json["hosts"] == ["head", "g1", "g2"]
        cli(
            "lab",
            "ssh",
            folder,
            "g1",
            "--",
            'test -e /kept && test -z "$(ip route show default)"',
            expect=0,
        )
        assert cli("validate", folder, "--json", expect=0).json["nodes"] == ["g1", "g2"]
    finally:
        cli("lab", "down", folder, expect=0)


def test_it_does_not_write_over_a_sites_model(tmp_path, cli):
    before = write_model(tmp_path).read_text()
    assert cli("lab", "up", tmp_path, "-o", tmp_path, "--json", expect=1).codes == {
        "would-overwrite"
    }
    assert (tmp_path / "cluster.yaml").read_text() == before


def test_preflight_lists_every_problem_and_nothing_is_changed(tmp_path, tmp_path_factory):
    with lab_for(write_model(tmp_path, "nodes: {gpu: {hosts: g1}}"), tmp_path_factory) as lab:
        lab.sh("hostname other; useradd -u 64030 squatter", "g1")
        lab.change("slurm: {version: '25.05'}")
        outcome = lab.apply(expect=1)
        assert outcome.codes == {"host-name", "uid-conflict", "slurm-release"}
        assert outcome.json["changes"] == [] and not lab.head.exists("munge")


def test_a_host_is_stopped_and_rebooted_and_has_nvidia_smi(tmp_path, tmp_path_factory, cli):
    with lab_for(write_model(tmp_path, "nodes: {gpu: {hosts: g1}}"), tmp_path_factory) as lab:
        cli("lab", "stop", lab.folder, "g1", expect=0)
        assert (
            "powered off"
            in lab.clustergen("validate", expect=1).only("host-unreachable")["message"]
        )
        cli("lab", "start", lab.folder, "g1", expect=0)
        lab.answer("g1", "touch /on-the-disk /run/in-memory")
        cli("lab", "reboot", lab.folder, "g1", "--force", expect=0)
        assert lab.answer("g1", "ls /on-the-disk /run/in-memory") == "/on-the-disk"
        assert "building" not in cli("lab", "up", lab.folder, "-o", lab.folder, expect=0).err

        query = "nvidia-smi -i 3 --query-gpu=index,memory.total --format=csv,noheader"
        assert lab.answer("g1", query) == "3, 81920 MiB"
        for gpu in (1, 2):
            cli("lab", "break", lab.folder, "g1", "gpu-needs-reset", "--gpu", gpu, expect=0)
        lab.answer("g1", "nvidia-smi -r -i 1")
        assert (
            lab.clustergen("validate", expect=1).only("gpu-needs-reset")["device"] == "/dev/nvidia2"
        )
        cli("lab", "break", lab.folder, "g1", "gpu-lost", expect=0)
        listed = cli("lab", "ssh", lab.folder, "g1", "--", "nvidia-smi -L", expect=15).out
        assert "GPU is lost" in listed and listed.count("Simulated") == 3
