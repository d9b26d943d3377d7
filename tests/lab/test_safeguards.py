"""What keeps a job, a hold or a drain when the cluster is not as the plan assumed.

The tests build on each other.
"""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from tests.support.changes import steps
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

MODEL = """
driver: 550
accounting: false
ssh: {user: root}
slurm: {conf: {ReconfigFlags: null, JobAcctGatherType: jobacct_gather/cgroup, HealthCheckInterval: 30000}}
partitions: {closed: {nodes: gpu}}
users: {user1: {uid: 3001}}
"""
UNTIL_TOLD = "until test -e ~/go; do sleep 0.2; done; rm ~/go"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.change("driver: 550")
        lab.apply()
        lab.running = lab.start("user1", "-w g1 --gres=gpu:2")
        lab.process = lab.sh("pgrep -u user1 -x sleep", "g1")
        yield lab


@pytest.fixture(autouse=True)
def the_job_runs_on(lab):
    yield
    assert (lab.job(lab.running), lab.sh("pgrep -u user1 -x sleep", "g1")) == (
        "RUNNING",
        lab.process,
    )


@contextlib.contextmanager
def applying(lab, *options, until):
    """An apply that has come as far as the line `until`."""
    command = [sys.executable, "-m", "clustergen", "apply", lab.folder, "--yes", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        assert any(until in line for line in process.stderr), process.stdout.read()
        yield process


def make_due(lab, host, role):
    lab.sh(f"""sed -i 's/"digest": "/&0/' /var/lib/clustergen/receipts/{role}.json""", host)


def test_a_node_whose_nvml_fails_keeps_its_job_and_its_driver(lab):
    packages = "dpkg-query --show; cat /proc/sys/kernel/random/boot_id; pidof slurmd"
    before = lab.sh(packages, "g1")
    make_due(lab, "g1", "nvidia_driver")
    with lab.broken("g1", "nvml-failed-at-start"):
        outcome = lab.apply("--reboot", expect=1)
    assert outcome.codes == {"nvml-failed"}
    assert outcome.json["actions"] == [
        {"role": "nvidia_driver", "action": "write", "hosts": ["g1"]}
    ]
    assert lab.sh(packages, "g1") == before


def test_a_driver_that_has_to_be_installed_again_waits_for_the_job(lab):
    with lab.broken("g1", "driver-mismatch"):
        outcome = lab.apply("--reboot", expect=1)
    assert f"{lab.running} (user1, ends by 20" in outcome.only("jobs-at-risk")["message"]
    assert outcome.json["changes"] == []


def test_a_role_stops_at_work_that_the_plan_did_not_show(lab):
    make_due(lab, "g1", "nvidia_driver")
    make_due(lab, "g1", "slurm_base")
    with (
        applying(lab, "--reboot", until="Install what every host needs") as process,
        lab.broken("g1", "driver-mismatch"),
    ):
        assert "error[unplanned-work]: the NVIDIA driver" in process.communicate()[0]
    lab.apply()


def test_a_step_looks_for_jobs_again_on_the_node(lab):
    with lab.changed("nodes: {gpu: {hosts: g1}}"):
        lab.change({"addresses": "DROP"})
        lab.change(
            {
                "addresses": {
                    host: lab.sh(f"getent hosts {host}").split()[0] for host in ("head", "g1")
                }
            }
        )
        with applying(lab, until="Write Slurm's files") as process:
            os.killpg(process.pid, signal.SIGSTOP)
            lab.sh("scontrol update node=g2 state=resume")
            late = lab.start("user1", "-w g2")
            os.killpg(process.pid, signal.SIGCONT)
            said = process.communicate()[0]
    assert f"g2: error[jobs-at-risk]: retiring this node would end jobs {late}" in said
    assert "warning[reverted]" in said and lab.job(late) == "RUNNING"
    lab.sh(f"scancel {late}")
    lab.apply()


def test_the_controller_looks_at_the_queue_again(lab):
    with (
        lab.changed("partitions: {closed: DROP}"),
        applying(lab, until="Write Slurm's files") as process,
    ):
        os.killpg(process.pid, signal.SIGSTOP)
        lab.sh("scontrol update partitionname=closed state=up")
        late = lab.start("user1", "-p closed -w g2")
        os.killpg(process.pid, signal.SIGCONT)
        said = process.communicate()[0]
    assert f"jobs that came since the plan would end: {late} (user1" in said
    assert lab.job(late) == "RUNNING"
    lab.sh(f"scancel {late}")


def test_holds_of_others_stay_and_a_closed_partition_runs_no_array(lab):
    requeued = lab.start("user1", "-p closed -w g2")
    lab.sh(f"scontrol requeuehold {requeued}; scontrol update partitionname=closed state=down")
    array = lab.submit("user1", "-p closed --array=1-9:2", "touch ~/ran")
    eventually(lambda: lab.job(requeued) == "PENDING")
    lab.change("slurm: {conf: {KillWait: 7}}")
    lab.apply()
    assert lab.job(requeued, "%T %Q") == "PENDING 0"
    tasks = lab.sh(f"squeue -h -r -j {array} -o '%T %Q'").splitlines()
    assert (
        len(tasks) == 5 and "PENDING 0" not in tasks and not lab.head.file("/home/user1/ran").exists
    )
    assert f"JobId={array}" in lab.sh("grep 'hold on' /var/log/slurm/slurmctld.log")
    lab.sh(f"scancel {requeued} {array}")


def test_a_reservation_that_slurm_would_delete_is_named(lab):
    lab.sh(
        "scontrol create reservation reservationname=course start=now+1day duration=60 partition=closed nodes=g2 users=root"
    )
    with lab.changed("partitions: {closed: DROP}"):
        assert "course" in lab.apply(expect=1).only("reservation-at-risk")["message"]
        lab.apply("--accept-access-loss")
        eventually(lambda: "course" not in lab.sh("scontrol show reservation"))
    lab.change("partitions: {closed: DROP}")


def test_marking_a_busy_node_down_names_its_job_and_drain_waits_for_it(lab):
    job = lab.start("user1", "-w g2", UNTIL_TOLD)
    with lab.changed("exceptions: {g2: {reason: fan, down: true}}"):
        assert f"{job} (user1, ends by" in lab.apply().only("node-busy")["message"]
        assert lab.apply("--deadline", "1s", expect=1).only("node-busy")["severity"] == "error"
        with applying(lab, "--drain", until=f"waiting for jobs {job}") as process:
            lab.sh("touch /home/user1/go")
            assert "node-busy" not in process.communicate()[0] and process.returncode == 0
        assert lab.job(job) == "COMPLETED" and not lab.answer("g2", "pgrep -u user1")
        # sinfo can go on showing such a node as draining, while scontrol has it idle.
        eventually(lambda: "State=IDLE+DRAIN " in lab.sh("scontrol show node g2"))


def test_a_node_is_resumed_only_by_a_run_that_has_validated_it(lab):
    with lab.broken("g2", "gpu-extra"):
        assert "gpu-extra" in lab.apply(expect=1).codes
        lab.apply("--nodes", "g1")
        assert "State=IDLE+DRAIN " in lab.sh("scontrol show node g2")
    lab.apply()
    assert "State=IDLE " in lab.sh("scontrol show node g2")


def test_a_node_returns_from_repair_though_slurm_has_replaced_the_reason_of_our_drain(lab):
    with lab.changed("exceptions: {g2: {reason: RMA, dead_gpus: '0000:1a:00.0'}}"):
        lab.apply()
    with lab.changed("exceptions: {g2: {reason: RMA, down: true}}"):
        lab.apply()
        lab.sh("systemctl restart slurmd", "g2")  # on its old files, with a GPU too few
        eventually(lambda: "count" in lab.node("g2", "%E"))
        assert lab.clustergen("plan").json["steps"] == []
    assert "node-drained" not in lab.apply().codes
    assert lab.node("g2", "%T %G") == "idle gpu:a100:4"


def test_a_script_reaches_the_nodes_byte_for_byte_and_rollback_passes_over_a_repair(lab):
    script = b"#!/bin/sh\r\n# L\xfcfter, L\xc3\xbcfter\r\nprintf 'a\rb {{ 7 }}' >/dev/null\r\n"
    (lab.folder / "prolog.sh").write_bytes(script)
    with lab.changed("files: {prolog: prolog.sh}"):
        lab.apply()
        assert lab.host("g2").file("/etc/slurm/prolog").content == script.replace(b"\r\n", b"\n")
        lab.sh("echo >> /etc/slurm/slurm.conf", "g2")
        lab.apply()
    listed = cli("rollback", lab.folder, "--list", expect=0).out
    assert (
        "the model changed in files.prolog" in listed and "g2: slurm.conf edited by hand" in listed
    )
    assert "slurm.conf: Prolog /etc/slurm/prolog -> unset" in steps(
        lab.clustergen("rollback", "--yes")
    )


def test_the_next_apply_starts_at_once_after_a_kill_of_the_process_group(lab):
    lab.change("slurm: {conf: {KillWait: 8}}")
    with applying(lab, until="Write Slurm's files") as process:
        os.killpg(process.pid, signal.SIGKILL)
    assert lab.apply().findings == []


def test_accounting_is_turned_on_under_a_running_job_and_a_new_user_is_shown(lab):
    lab.change("{accounting: DROP, accounts: {vision: {users: [user1]}}}")
    assert lab.apply().findings == []
    lab.change("{users: {user7: {uid: 3007}}, accounts: {vision: {users: [user1, user7]}}}")
    assert "add user user7 in vision" in steps(lab.apply())
    lab.sh("systemctl restart slurmctld")
    eventually(lambda: lab.answer("head", "sinfo -h"))
    lab.output("user1", "srun -w g2 -J after true")
    eventually(lambda: lab.sh("sacct -aXnP --name=after -o State") == "COMPLETED")
