"""`validate`, `discover` and the health check on a running cluster.

The rendered folder stands this one up, with no CLI, as a sudo user behind a jump host.
"""

import base64
import json
import shlex

import pytest

from clustergen import check, load
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import ROOT, write_model

CHANGE = """
ssh: {user: admin, port: 2222}
nodes: {gpu: {hosts: "g[1-3]"}}
hostnames: {g3: vm-17}
files: {health_check: own.sh}
slurm: {conf: {HealthCheckInterval: 3, KillWait: 5, UnkillableStepTimeout: 15}}
accounts: {a: {users: [user1], qos: small}}
qos: {small: {per_job: {gpus: 2}}}
"""
PASSWORD = "left#right \\ {{ 7 * 7 }} $(id)'"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "own.sh").write_text("#!/bin/sh\ntouch /run/own-check-ran\n")
    with lab_for(write_model(site, CHANGE), tmp_path_factory, "--preinstall") as lab:
        lab.change(
            "{ssh: {jump: 'admin@head:2222'}, accounting: {database: {password_env: DB_PASS}}}"
        )
        lab.played = lab.playbook("site.yml", "-vvv", DB_PASS=PASSWORD)
        assert lab.played.returncode == 0, [
            line[:600] for line in lab.played.stdout.splitlines() if '"msg"' in line
        ][-3:]
        lab.change("ssh: {jump: DROP}")
        yield lab


def health_check(lab, node):
    """As Slurm runs it: with no PATH."""
    return json.loads(
        lab.sh(f"env -i SLURMD_NODENAME={node} /usr/local/sbin/clustergen-health", node)
    )["log"]


def wait_until_all_idle(lab):
    """Slurm has a resumed node as not responding, with a star, until the node registers again."""
    eventually(lambda: set(lab.sh("sinfo -h -N -o %T").split()) == {"idle"})


def test_the_playbook_alone_stands_the_cluster_up(lab):
    assert lab.clustergen("validate", "--jobs").findings == []
    assert lab.output("user1", "srun -w g3 --gres=gpu:1 hostname") == "vm-17"
    assert f"from {load(lab.folder).addresses['head']}" in lab.sh(
        "journalctl -u ssh | grep 'for admin'", "g1"
    )


def test_secrets_stay_out_of_even_the_most_verbose_output(lab):
    key = base64.b64encode(lab.head.file("/etc/munge/munge.key").content).decode()
    logs = "".join(lab.sh("journalctl -a", host) for host in lab.hosts)
    for secret in (key[:24], "left#right"):
        assert secret not in lab.played.stdout + lab.played.stderr + logs
    assert (
        lab.sh("grep -rl 'left.#right' /etc /var/lib/clustergen")
        == "/etc/slurm/slurmdbd.password.conf"
    )
    assert lab.head.file("/etc/slurm/slurmdbd.password.conf").mode == 0o600


def test_the_validate_playbook_fails_on_the_faulty_node_only(lab):
    with lab.broken("g2", "gpu-extra"):
        done = lab.playbook("validate.yml")
    assert done.returncode and "gpu-extra" in done.stdout
    assert [line.split()[0] for line in done.stdout.splitlines() if "failed=1" in line] == ["g2"]


def test_a_lost_gpu_drains_its_node_until_it_returns(lab):
    running = lab.start("user1", "-w g1 --gres=gpu:1")
    with lab.broken("g1", "gpu-lost", gpu=3):
        eventually(lambda: lab.node("g1") == "draining")
        assert "gpu-lost" in (reason := lab.node("g1", "%E")) and "/dev/nvidia3" in reason
        assert lab.output("user1", "srun --gres=gpu:1 printenv SLURMD_NODENAME") != "g1"
        assert lab.clustergen("validate", expect=1).codes == {"gpu-lost", "node-drained"}
    eventually(lambda: lab.node("g1") == "mixed")
    assert lab.job(running) == "RUNNING"
    assert lab.host("g1").file("/run/own-check-ran").exists
    lab.clear_queue()


def test_an_xid_names_the_job_and_drains_until_the_gpu_is_reset(lab):
    job = lab.start("user1", "-w g2 --gres=gpu:1")
    off = 'sed -i \'s/"health": "[a-z]*"/"health": "{}"/\' /etc/clustergen/hardware.json'
    with lab.broken("g2", "xid-fatal"):
        eventually(lambda: "xid-fatal" in lab.node("g2", "%E"))
        assert f"jobs: {job} (user1" in cli("status", lab.folder, expect=0).out
        with lab.meddled("g2", off.format("off"), off.format("drain")):
            lab.sh("scontrol update node=g2 state=undrain")
            outcome = lab.clustergen("validate", "--drain", expect=1)
            assert lab.node("g2").rstrip("*") == "draining"
        assert outcome.only("xid-fatal")["message"].endswith(f"held by job {job} of user1")
    eventually(lambda: lab.node("g2") == "mixed")
    lab.clear_queue()


def test_drain_status_and_resume(lab):
    def on_g2(command, *options, expect=0):
        return cli(command, "g2", "--cluster", lab.folder, "--json", *options, expect=expect)

    reason = """"fan" $(id) it's state=resume"""
    on_g2("drain", "--reason", reason, "--wait")
    status = lab.clustergen("status").json
    assert status["gpus"] == [{"type": "a100", "free": 8, "busy": 0, "out": 4}]
    assert [(one["node"], one["reason"]) for one in status["out"]] == [("g2", reason)]
    with lab.broken("g2", "ecc-errors"):
        assert on_g2("resume", expect=1).codes == {"ecc-errors", "not-resumed"}
    assert on_g2("resume").json["nodes"] == ["g2"] and lab.node("g2") == "idle"


def test_an_admins_drain_is_neither_replaced_nor_lifted(lab):
    with lab.meddled(
        "head",
        "scontrol update node=g2 state=drain reason=mine",
        "scontrol update node=g2 state=resume",
    ):
        with lab.broken("g2", "ecc-errors", gpu=1):  # a third fault of one GPU would keep it out
            assert "ecc-errors" in health_check(lab, "g2")[0]
        health_check(lab, "g2")
        assert lab.node("g2", "%T %E") == "drained mine"


def test_kill_task_failed_is_taken_back_only_if_the_job_had_ended(lab):
    """The extern steps of g1 and g2 hang with no process left. On g3 a process outlives SIGKILL."""
    nodes, holder = ("g1", "g2", "g3"), (ROOT / "tests/support/hold_thread.py").read_text()
    jobs = [lab.start("user1", f"-w {node}") for node in nodes]
    lab.sh("""scontrol update node=g2 state=drain reason='the "left" fan is loud'""")
    for node in nodes:
        stepd = eventually(lambda node=node: lab.sh("pgrep -f '^slurmstepd.*extern' || true", node))
        held = f"at-exit $(pgrep -P {stepd})" if node == "g3" else f"now {stepd}"
        lab.sh(f"systemd-run --unit holder python3 -c {shlex.quote(holder)} {held}", node)
        is_held = "grep -l 'TracerPid:.[1-9]' /proc/[0-9]*/status || true"
        eventually(lambda node=node, is_held=is_held: lab.sh(is_held, node))
    lab.sh(f"scancel {' '.join(jobs)}")
    try:
        eventually(lambda: all(lab.node(node, "%E") == "Kill task failed" for node in nodes))
    finally:
        for node in nodes:
            lab.sh("systemctl stop holder", node)
    try:
        eventually(lambda: not lab.sh("squeue -h") and lab.node("g1") == "idle")
        eventually(lambda: lab.node("g2", "%T %E") == 'drained the "left" fan is loud')
        eventually(lambda: not lab.sh("ls /run/clustergen-kill-failures", "g3"))
        assert lab.node("g3", "%T %E") == "drained Kill task failed"
        assert lab.output("user1", "srun -w g1 hostname") == "g1"
    finally:
        lab.sh("scontrol update node=g[2-3] state=undrain")
    wait_until_all_idle(lab)


def test_a_narrow_link_and_report_only_mode_drain_nothing(lab):
    with lab.broken("g2", "pcie-narrow"):
        assert "pcie-narrow" in health_check(lab, "g2")[0]
    mode = 'sed -i \'s/"health": "[a-z]*"/"health": "{}"/\' /etc/clustergen/hardware.json'
    with (
        lab.meddled("g2", mode.format("report"), mode.format("drain")),
        lab.broken("g2", "gpu-lost", gpu=2),
    ):
        assert "gpu-lost" in health_check(lab, "g2")[0]
        assert lab.node("g2") == "idle"


def test_a_node_that_boots_with_a_fault_is_drained_before_slurmd_starts(lab):
    lab.sh("systemctl stop slurmd", "g2")
    with lab.broken("g2", "remap-failed"):
        lab.sh("systemctl start slurmd", "g2")
        assert "drain g2" in lab.sh("journalctl -u slurmd -o cat | grep '\"log\"' | tail -1", "g2")
        assert lab.node("g2").rstrip("*") == "drained"  # slurmd may have missed a ping
    eventually(lambda: lab.node("g2") == "idle")


def test_findings_fold_and_versions_are_compared_within_the_group(lab):
    with (
        lab.broken("g1", "pcie-narrow"),
        lab.broken("g2", "pcie-narrow"),
        lab.broken("g3", "driver-skew"),
    ):
        outcome = lab.clustergen("validate")
    assert outcome.only("pcie-narrow")["nodes"] == ["g1", "g2"]
    assert outcome.only("driver-skew")["nodes"] == ["g3"]


RESTART_MUNGE = "systemctl reset-failed; systemctl restart munge"
# What is done to g1 and undone, and the code that must follow.
MEDDLING = {
    "host-name": ("hostname other", "hostname g1"),
    "name-loopback": ("echo 127.0.1.1 g1 >> /etc/hosts", "sed -i '$d' /etc/hosts"),
    "munge-down": ("systemctl stop munge", RESTART_MUNGE),
    "munge-key": (
        # The file is put back at once: only the daemon has the other key.
        f"cd /etc/munge; cp -p munge.key kept; head -c 99 /dev/urandom > munge.key; {RESTART_MUNGE}; mv kept munge.key",
        RESTART_MUNGE,
    ),
    "uid-mismatch": (
        "sed -i s/^slurm:x:64030/slurm:x:981/ /etc/passwd",
        "sed -i s/^slurm:x:981/slurm:x:64030/ /etc/passwd",
    ),
    "config-differs": ("echo '# x' >> /etc/slurm/slurm.conf", "sed -i '$d' /etc/slurm/slurm.conf"),
    "probe-failed": ("mv /etc/sudoers.d/lab /root", "mv /root/lab /etc/sudoers.d"),
    "clock-skew": (
        "apt-get -qq install libfaketime && echo -10m > /etc/faketimerc && ls /usr/lib/*/faketime/libfaketime.so.1 > /etc/ld.so.preload",
        "rm /etc/ld.so.preload",
    ),
}


@pytest.mark.parametrize("code", MEDDLING)
def test_a_broken_tie_to_the_cluster(code, lab):
    with lab.meddled("g1", *MEDDLING[code]):
        outcome = lab.clustergen("validate", expect=int(code != "name-loopback"))
    assert outcome.only(code)["nodes"] == ["g1"]


def test_a_controller_that_does_not_resolve(lab):
    addresses = {"head": "DROP"}
    with (
        lab.meddled("g1", "sed -i.kept '/ head$/d' /etc/hosts", "mv /etc/hosts.kept /etc/hosts"),
        lab.changed({"addresses": addresses}),
    ):
        assert lab.clustergen("validate", expect=1).only("name-resolution")["nodes"] == ["g1"]


def test_the_controllers_view_and_the_plugin(lab):
    lab.sh("systemctl restart slurmd", "g1")  # it may have missed a ping while its ties were broken
    eventually(lambda: lab.node("g1") == "idle")
    with lab.changed("{nodes: {gpu: {real_memory: 50G, autodetect: true}}, priority: {age: 777}}"):
        outcome = lab.clustergen("validate", expect=1)
    assert outcome.codes == {"controller-view", "nvml-plugin-missing"}
    assert (
        "RealMemory=51200 declared, slurmctld has 62259" in outcome.out and "Age=777" in outcome.out
    )
    with lab.meddled(
        "head",
        "scontrol update node=g2 state=down reason=x",
        "scontrol update node=g2 state=resume",
    ):
        assert lab.clustergen("validate", expect=1).only("node-unavailable")["nodes"] == ["g2"]
    with lab.meddled("head", "systemctl stop slurmctld", "systemctl start slurmctld"):
        assert lab.clustergen("validate", "--timeout", 2, expect=1).codes == {"controller-down"}


def test_trial_jobs_find_open_gpus_and_limits_that_do_not_hold(lab):
    wait_until_all_idle(lab)
    confine = "sed -i 's/Devices=.*/Devices={}/' /etc/slurm/cgroup.conf; systemctl restart slurmd"
    limit = "sacctmgr -i modify qos small set MaxTRESPerJob=gres/gpu={}"
    with (
        lab.meddled("g1", confine.format("no"), confine.format("yes")),
        lab.meddled("head", limit.format(-1), limit.format(2)),
    ):
        assert lab.clustergen("validate", "--jobs", expect=1).codes == {
            "job-not-confined",
            "limit-not-enforced",
        }


def test_validation_needs_nothing_installed_and_leaves_nothing(lab):
    listing = "find /etc /home /opt /root /tmp /usr/local /var/tmp /var/lib/clustergen -xdev -printf '%p %T@\\n'"
    with lab.meddled(
        "head", "mv /usr/local/lib/clustergen /srv", "mv /srv/clustergen /usr/local/lib"
    ):
        before = lab.sh(listing)
        assert lab.clustergen("validate").findings == []
        assert lab.sh(listing) == before


def test_discover_adds_groups_that_pass_and_flags_the_near_twin(lab, tmp_path):
    model = tmp_path / "cluster.yaml"
    head = f"name: test  # kept\nslurm: {{version: '24.11'}}\ncontrollers: head\nhostnames: {{g3: vm-17}}\nssh: {{config: {lab.folder}/ssh_config}}\n"
    model.write_text(f"{head}nodes:\n\n# about partitions\npartitions:\n  p: {{nodes: ALL}}\n")
    with lab.broken("g2", "gpu-missing-at-boot", gpu=1):
        outcome = cli("discover", "g[1-3]", "--add", "--json", cwd=tmp_path, expect=0)
        assert cli("validate", model, "--json", expect=1).only("gpu-missing")["nodes"] == ["g2"]
    assert outcome.only("near-twin")["nodes"] == ["g2"]
    assert outcome.json["model"]["nodes"]["a100"]["hosts"] == "g[1-3]"
    assert (
        model.read_text().startswith(head)
        and "\n# about partitions\npartitions:" in model.read_text()
    )
    assert check(model) == []
    assert not any(
        code.startswith(("gpu-", "cpu-", "memory-"))
        for code in cli("validate", model, "--json").codes
    )


def test_a_dead_and_a_hung_host_are_unknown_and_the_rest_are_judged(lab):
    with lab.broken("g1", "nvml-timeout-at-start"), lab.broken("g2", "ecc-errors"):
        lab.host("g3").run("systemctl poweroff -ff")
        outcome = lab.clustergen("validate", "--timeout", 2, expect=1)
    assert outcome.only("host-unreachable")["nodes"] == ["g3"]
    assert outcome.only("nvml-timeout")["nodes"] == ["g1"]
    assert outcome.only("ecc-errors")["nodes"] == ["g2"]
