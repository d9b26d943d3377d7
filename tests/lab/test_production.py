"""A site that asks for everything: users, modules, monitoring, notices, failover and a restore.

The tests build on each other.
"""

import base64
import csv
import io
import json
import re
import shlex
import subprocess
from urllib.parse import quote

import pytest

from tests.support.changes import steps
from tests.support.labs import cli, eventually, lab_for
from tests.support.repositories import upload
from tests.support.sites import ROOT, write_model

MODEL = """
controllers: [head, head2]
slurm: {state_dir: /srv/state, conf: {SlurmctldTimeout: 10}}
nodes:
  gpu:
    gpus:
      - {type: h100, minors: [2, 1], shards: 4}
      - {type: a100, minors: [0], shards: 4}
accounts:
  vision: {shares: 60, users: [user1]}
  speech: {shares: 40, users: [user2]}
backup: {dir: /home/backups, keep: 2}
node_login: {needs_job: true, admins: [user2]}
modules:
  cuda/12.1: {root: /opt/cuda-12.1, env: {CUDA_HOME: /opt/cuda-12.1, ODD: '"]] $(id) \\ {{ 7 }}'}}
monitoring:
  {sampler: true, interval: 1s, idle_after: 3s, summary_in_output: true, prometheus: head2}
"""
SECRET = "T0000/B0000/hush-hush"
HOSTILE = "=1+1 <b>@here|x"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", site / "id"], check=True)
    person = {"user1": {"uid": 3001, "ssh_keys": (site / "id.pub").read_text()}}
    model = write_model(site, {"users": person}, write_model(site, MODEL).read_text())
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.key = site / "id"
        upload(lab, "head2", {"ears.py": ROOT / "tests/support/ears.py"}, "/srv")
        lab.sh("systemd-run --unit=ears python3 /srv/ears.py /home/heard", "head2")
        # As Notepad saves it.
        (site / "webhook").write_text(f"http://head2:8025/{SECRET}\r\n", "utf-16", newline="")
        mail = {"relay": "head2", "port": 2525, "domain": "example.org"}
        lab.change({"notices": {"mail": mail, "webhook_file": str(site / "webhook")}})
        lab.change("notices: {allow_http: true}")
        lab.first = lab.apply()
        yield lab


def ssh_as_user1(lab, host, command):
    """With the model's key alone, and not the lab's."""
    config = lab.folder / "own_ssh_config"
    config.write_text(
        re.sub(
            r"IdentityFile .*", f"IdentityFile {lab.key}", (lab.folder / "ssh_config").read_text()
        )
    )
    line = [
        "ssh",
        "-F",
        config,
        "-o",
        "BatchMode=yes",
        "-o",
        "LogLevel=INFO",
        "-l",
        "user1",
        host,
        command,
    ]
    return subprocess.run(line, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def heard(lab, kind):
    lines = lab.sh(f"cat /home/heard/{kind} 2>/dev/null; true").splitlines()
    return "\n".join(json.loads(line) for line in lines)


def finished(lab, job):
    eventually(lambda: "clustergen1:" in lab.sh(f"sacct -XnP -j {job} -o SystemComment"))


def test_it_comes_up_with_nothing_left_to_do(lab):
    assert lab.first.findings == []
    assert lab.clustergen("plan", "--exit-code").json["steps"] == []


def test_a_local_user_has_one_uid_a_home_and_a_key_that_works(lab):
    assert {lab.sh("id -u user1", host) for host in lab.hosts} == {"3001"}
    assert ssh_as_user1(lab, "head", "stat -c '%U %a' .").stdout.split() == ["user1", "700"]


def test_ssh_to_a_node_is_denied_and_then_adopted(lab):
    denied = ssh_as_user1(lab, "g1", "true")
    assert denied.returncode == 255 and "no active jobs" in denied.stderr
    assert cli("lab", "ssh", lab.folder, "g1", "--user", "user2", "--", "true").status == 0
    job = lab.start("user1", "-w g1 --gres=gpu:h100:1")
    eventually(lambda: ssh_as_user1(lab, "g1", "true").returncode == 0)
    inside = ssh_as_user1(lab, "g1", "cat /proc/self/cgroup /dev/nvidia[0-9] 2>&1").stdout
    assert f"job_{job}/step_extern" in inside
    assert inside.count("not permitted") == 2
    assert ssh_as_user1(lab, "g2", "true").returncode == 255
    lab.clear_queue()


def test_module_load_works_in_a_batch_script(lab):
    script = '#!/bin/bash\nmodule load cuda/12.1\nprintf "%s\\n" "${PATH%%:*}" "$ODD" > modules.out'
    assert ssh_as_user1(lab, "head", f"bash -lc 'sbatch' <<'END'\n{script}\nEND").returncode == 0
    said = eventually(lambda: lab.answer("head", "cat /home/user1/modules.out"))
    assert said.splitlines() == ["/opt/cuda-12.1/bin", '"]] $(id) \\ {{ 7 }}']


def test_a_busy_job_and_an_idle_one_are_told_apart(lab):
    load = "gpu-load 12 --utilization 80 --occupancy 35 --memory 40000"
    lab.sh("scontrol update partitionname=main state=down")
    busy = lab.submit("user1", "-N2 --gres=gpu:h100:1 -o busy.out --mail-type=END", f"srun {load}")
    idle = lab.idle = lab.submit(
        "user2", f"-w g1 --gres=gpu:h100:1 -c 24 -J {shlex.quote(HOSTILE)}"
    )
    shards = [
        lab.submit("user2", "-w g2 --gres=shard:2", script)
        for script in ("gpu-load 12 --utilization 25", "sleep 12")
    ]
    lab.sh("scontrol update partitionname=main state=up")
    for job in (busy, *shards):
        finished(lab, job)
    eventually(lambda: "GPU use" in lab.sh("cat /home/user1/busy.out"))
    report = lab.report = lab.clustergen("report").json
    jobs = {job["job"]: job for job in report["jobs"]}
    hours = int(lab.sh(f"sacct -XnP -j {busy} -o ElapsedRaw")) / 3600
    assert jobs[busy]["allocated_gpu_hours"] == pytest.approx(2 * hours, abs=1e-6)
    assert jobs[busy]["used_gpu_hours"] == pytest.approx(2 * 0.8 * 12 / 3600, rel=0.25)
    assert (jobs[busy]["band"], jobs[busy]["peak_memory"]) == (
        "good",
        pytest.approx(0.49, abs=0.01),
    )
    assert (jobs[idle]["used_gpu_hours"], jobs[idle]["band"]) == (0, "critical waste")
    assert [jobs[job]["gpus"] for job in shards] == [0.5, 0.5]
    assert [jobs[job]["utilization"] for job in shards] == [pytest.approx(0.5, abs=0.15), 0]
    assert jobs[shards[0]]["sm_occupancy"] is None
    for table in ("idle", "many_cpus"):
        assert [row["job"] for row in report[table]] == [idle]
    assert busy not in [row["job"] for row in report["low_memory"]]
    assert {row["account"]: row["share"] for row in report["shares"]} == pytest.approx(
        {"vision": 0.6, "speech": 0.4}, abs=0.01
    )
    assert re.search(
        rf"GPU use of job {busy}: utilisation \d\d%", lab.sh("tail -1 /home/user1/busy.out")
    )
    lab.busy = busy


def test_a_jobs_name_stays_text_in_the_page_and_the_spreadsheet(lab, tmp_path):
    rows = csv.DictReader(io.StringIO(cli("report", lab.folder, "--csv", expect=0).out))
    assert [row["name"] for row in rows if row["job"] == lab.idle] == [f"'{HOSTILE}"]
    cli("report", lab.folder, "--html", tmp_path / "page.html", expect=0)
    assert "&lt;b&gt;@here" in (page := (tmp_path / "page.html").read_text()) and "<b>" not in page


def test_prometheus_scrapes_the_job_labels_and_raises_the_alert(lab):
    def labels(query):
        url = f"http://localhost:9090/api/v1/query?query={quote(query)}"
        fetch = (
            f"python3 -c \"import urllib.request as u; print(u.urlopen('{url}').read().decode())\""
        )
        return [row["metric"] for row in json.loads(lab.sh(fetch, "head2"))["data"]["result"]]

    (series,) = eventually(
        lambda: labels(f'clustergen_gpu_utilization_ratio{{job_id="{lab.idle}"}}')
    )
    assert (series["user"], series["account"], series["instance"]) == ("user2", "speech", "g1")
    alerts = 'ALERTS{alertname="SlurmIdleAllocation"}'
    eventually(lambda: lab.idle in [alert["job_id"] for alert in labels(alerts)])
    assert len(labels("up == 1")) == len(lab.hosts)
    assert {row["node"] for row in labels("clustergen_health_errors == 0")} == {"g1", "g2"}


def test_promtool_passes_the_alert_rules(lab):
    upload(lab, "head2", {"test.yml": ROOT / "tests/support/alert_cases.yml"}, "/tmp")
    assert "SUCCESS" in lab.sh("promtool test rules /tmp/test.yml 2>&1", "head2")


def test_the_relay_and_the_webhook_hear_of_a_job_and_a_dead_one_delays_nothing(lab):
    assert f"Job_id={lab.busy} " in (mail := heard(lab, "mail")) and "user1@example.org" in mail
    eventually(lambda: f'job {lab.busy} "wrap" of user1: completed' in heard(lab, "webhook"))
    with lab.meddled("head2", "systemctl kill -s STOP ears", "systemctl kill -s CONT ears"):
        lab.sh(f"scancel {lab.idle}; scontrol update node=g2 state=drain reason=fan")
        assert lab.output("user1", "srun --mail-type=ALL -w g1 hostname") == "g1"
    eventually(lambda: "g2 out of service: fan" in heard(lab, "webhook"))
    eventually(lambda: "&lt;b&gt;@\u200bhere" in heard(lab, "webhook"))
    lab.sh("scontrol update node=g2 state=resume")


def test_the_webhooks_address_is_roots_alone_and_appears_nowhere(lab):
    assert lab.head.file("/etc/clustergen/webhook").mode == 0o600
    cli("render", lab.folder, "-o", lab.folder / "rendered", expect=0)
    texts = [text for outcome in lab.outputs for text in outcome[1:]]
    texts += [path.read_text(errors="replace") for path in lab.folder.rglob("*") if path.is_file()]
    texts.append(
        lab.sh("journalctl -a; ps axww; cat /var/lib/clustergen/applied/* /var/log/slurm/*")
    )
    assert not any(SECRET in text for text in texts)


def test_logs_rotate_and_the_daemons_go_on_writing(lab):
    """slurmd's are tried in a virtual machine: here a wrapper stands where its rule looks."""
    for host, daemon in (("head", "slurmctld"), ("head", "slurmdbd")):
        log = f"/var/log/slurm/{daemon}.log"
        lab.sh(f"logrotate --force $(grep -l {log} /etc/logrotate.d/*)", host)
        eventually(
            lambda host=host, log=log: lab.answer(host, f"ls {log} {log}.1").count("log") == 4
        )


@pytest.mark.slow
def test_check_mode_works_and_finds_nothing_to_change(lab):
    lab.assert_the_playbook_changes_nothing("--check")


@pytest.mark.slow
def test_every_role_is_idempotent(lab):
    lab.assert_the_playbook_changes_nothing()


def test_preflight_lists_every_problem_at_once_and_changes_nothing(lab):
    with (
        lab.meddled("g1", "useradd -u 3002 squatter", "userdel squatter"),
        lab.meddled(
            "g2",
            "hostname other; mv /usr/lib/*/slurm-wlm/cgroup_v2.so /root",
            "hostname g2; mv /root/cgroup_v2.so /usr/lib/*/slurm-wlm",
        ),
        lab.changed("{users: {user3: {uid: 3002}}, home: {server: nowhere.invalid}}"),
    ):
        outcome = lab.apply(expect=1)
    found = {(f["code"], *f["nodes"]) for f in outcome.findings}
    assert {("uid-conflict", "g1"), ("host-name", "g2"), ("plugin-missing", "g2")} <= found
    assert {"name-resolution", "home-not-empty"} <= outcome.codes and outcome.json["changes"] == []


def test_the_backup_controller_takes_over_with_jobs_intact(lab):
    lab.running = lab.start("user1", "-w g1 --gres=gpu:h100:2")
    lab.pending = lab.submit("user1", "-w g1 --gres=gpu:h100:1", "true")
    # These end, or run, between the backup and the loss of the controller.
    lab.ended = lab.start("user2", "-w g2 -c1", "until [ -e ~/go ]; do sleep 0.2; done")
    lab.ran = lab.submit("user2", f"-w g2 -a 1-3:2 -d afterany:{lab.ended}", "echo >> ~/starts")
    eventually(lambda: lab.answer("head", f"ls -d /srv/state/hash.*/job.{lab.ran}"))
    lab.sh("sleep 6")  # slurmctld saves its jobs within five seconds
    for _ in range(3):
        lab.sh("sleep 1; systemctl start clustergen-backup")
    lab.sh("touch /home/user2/go")
    eventually(lambda: not lab.sh("squeue -h -u user2"))
    lab.sh("sleep 6; systemctl kill -s KILL slurmctld")
    queue = eventually(lambda: lab.answer("head2", "squeue -h -S i -o '%i %T'"))
    assert queue.splitlines() == [f"{lab.running} RUNNING", f"{lab.pending} PENDING"]
    assert lab.output("user2", "srun -w g2 hostname", on="head2") == "g2"
    assert lab.clustergen("validate", expect=None).only("backup-in-control")["nodes"] == ["head2"]


def test_backups_run_on_a_timer_and_only_the_newest_stay(lab):
    assert lab.head.service("clustergen-backup.timer").is_enabled
    backups = lab.clustergen("restore", "--list").json["backups"]
    backups = [backup for backup in backups if not backup["file"].startswith("head2:")]
    assert sorted(backup["kind"] for backup in backups) == ["database"] * 2 + ["state"] * 2
    assert set(lab.sh("stat -c %a /home/backups/*").split()) == {"600"}


def test_a_new_controller_is_restored_with_its_history_whole(lab, tmp_path):
    history = f"sacct -aXnP -S now-1day -o JobID,User,Account,ElapsedRaw,SystemComment -j {lab.busy},{lab.idle}"
    before = lab.sh(history)
    for name in lab.sh("ls /home/backups").split():
        (tmp_path / name).write_bytes(base64.b64decode(lab.sh(f"base64 /home/backups/{name}")))
    lab.sh("systemctl stop slurmctld; rm -r /srv/state/* /home/backups", "head2")
    cli("lab", "wipe", lab.folder, "head", expect=0)
    assert lab.apply(expect=1).only("controller-lost")["nodes"] == ["g1", "g2"]
    lab.sh("rm -r /var/backups/clustergen-copies", "head2")
    assert lab.clustergen("restore", "--yes", expect=1).codes == {"no-such-backup"}
    findings = lab.clustergen("restore", "--yes", "--from", tmp_path).findings
    assert lab.job(lab.ran, "%T %r") == "PENDING JobHeldUser"
    eventually(lambda: lab.job(lab.ended) == "CANCELLED")
    assert [(f["code"], f"{lab.ran}_[1" in f["message"]) for f in findings] == [("jobs-held", True)]
    assert lab.sh("wc -l < /home/user2/starts") == "2"
    lab.output("user1", f"scontrol release {lab.pending}")
    lab.sh(f"scancel {lab.ran}")
    assert lab.sh(history) == before and before.count("clustergen1:") == 2
    assert (lab.job(lab.running), lab.job(lab.pending)) == ("RUNNING", "PENDING")
    assert lab.sh("pgrep -c -u user1 -x sleep", "g1") == "1"
    assert len(lab.clustergen("rollback", "--list").json["records"]) == 2
    assert (
        lab.running in lab.clustergen("restore", "--yes", expect=1).only("jobs-at-risk")["message"]
    )
    lab.sh(f"scancel {lab.running}")
    eventually(lambda: lab.job(lab.pending) == "COMPLETED")


@pytest.mark.slow
def test_a_live_controller_is_restored_and_a_broken_backup_changes_nothing(lab):
    lab.sh("systemctl start clustergen-backup; sleep 1; sacctmgr -i add account mistake")
    lab.sh(
        "head -c 300 $(ls /home/backups/*.sql.gz | tail -1) > /home/backups/test-20990101T000000Z.database.sql.gz"
    )
    assert (
        "backup-failed" in lab.clustergen("restore", "--yes", "--accept-job-loss", expect=1).codes
    )
    assert lab.head.service("slurmctld").is_running
    lab.sh("rm /home/backups/test-2099*")
    assert lab.clustergen("restore", "--yes", expect=1).codes == {"records-at-risk"}
    assert lab.clustergen("restore", "--yes", "--accept-job-loss").findings == []
    assert "mistake" not in lab.sh("sacctmgr -nP show account")
    assert "mistake" in lab.sh(
        "zgrep -o mistake $(ls /home/backups/*before-restore.database* | tail -1)"
    )


@pytest.mark.slow
def test_what_the_model_no_longer_asks_for_is_withdrawn(lab):
    lab.change("{monitoring: DROP, notices: DROP, modules: DROP, users: DROP}")
    lab.change("node_login: {needs_job: false, admins: DROP}")
    assert "user1" in lab.apply(expect=1).only("access-at-risk")["message"]
    assert "g[1-2]: stop managing pam_slurm_adopt" in steps(lab.apply("--accept-access-loss"))
    assert "pam_slurm_adopt" not in lab.sh("cat /etc/pam.d/sshd", "g1")
    assert not lab.host("g1").service("clustergen-sampler").is_running
    assert not lab.head.file("/etc/clustergen/webhook").exists
    assert ssh_as_user1(lab, "head", "true").returncode == 255 and lab.sh("id -u user1") == "3001"
    assert lab.clustergen("plan", "--exit-code").json["steps"] == []
