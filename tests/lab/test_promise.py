"""No command costs a job, a record or a user's access, in a model that sets no option.

Each test starts from the same model, and the job that the first one started runs through them all.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

import pytest

from clustergen.host.slurm import key_switch
from clustergen.host.wire import call
from tests.support.changes import boot_new_hosts, drop_host, steps
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow
MODEL = """
slurm: {conf: {SlurmdTimeout: 40, HealthCheckInterval: 10}}
partitions: {main: {max_time: 2d}, closed: {nodes: gpu}}
users: {user1: {uid: 3001}, user2: {uid: 3002}}
qos: {high: {priority: 10}, few: {per_job: {gpus: 2}}}
accounts:
  vision: {users: [user1], qos: [normal, high, few]}
  speech: {users: [user2]}
monitoring: {prometheus: head}
"""
EVERY_CONSENT = (
    "--accept-job-loss",
    "--accept-access-loss",
    "--accept-record-loss",
    "--accept-undo",
)
KEY = "sha256sum /etc/munge/munge.key"
STATE = "/var/lib/slurm/slurmctld"
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGz4Yc0m3S0m2uVt6lQyqQkqP0f1n3n4XlqzWc0bqk1a"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        # As Enterprise Linux has it.
        lab.sh("sed -i '/^bind-address/d' /etc/mysql/mariadb.conf.d/50-server.cnf")
        lab.sh(
            "systemctl start mariadb; systemctl stop mariadb"
        )  # it hangs if stopped as it starts
        lab.apply()
        lab.sh("scontrol update partitionname=closed state=down")
        lab.running = None
        yield lab


@pytest.fixture
def lab(cluster):
    lab, model = cluster, cluster.model.read_text()
    lab.running = lab.running or lab.start("user1", "-w g1 --gres=gpu:1 -t 600", "sleep 30000")
    yield lab
    ran_on = lab.answer("head", f"squeue -h -j {lab.running} -O State:,RestartCnt") == "RUNNING0"
    lab.running = lab.running if ran_on else None
    lab.answer("head", f"squeue -h -o %A | grep -vx '{lab.running}' | xargs -r scancel")
    lab.model.write_text(model)
    if lab.clustergen("plan", "--exit-code", expect=None).status:
        lab.apply(*EVERY_CONSENT, expect=None)
    assert ran_on


def errors(outcome):
    return {finding["code"] for finding in outcome.findings if finding["severity"] == "error"}


def jobs_named(outcome):
    return {job for step in outcome.json["steps"] for job in step.get("jobs", ())}


def login(lab, host, user, command="true"):
    return cli("lab", "ssh", lab.folder, host, "--user", user, "--", command)


@contextlib.contextmanager
def started(*arguments, until):
    command = [sys.executable, "-m", "clustergen", *map(str, arguments), "--yes"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        assert any(until in line for line in process.stderr), process.stdout.read()
        yield process


@contextlib.contextmanager
def full(lab, folder, host="head", unit=None):
    """The folder moves to a disk of its own, which is then filled."""
    stop, start = (f"systemctl {verb} {unit}" if unit else "true" for verb in ("stop", "start"))
    if lab.host(host).run(f"mountpoint {folder}").rc:
        lab.sh(
            f"{stop}; cp -a {folder} /root/moved; mount -t tmpfs -o size=400M tmpfs {folder};"
            f" cp -a /root/moved/. {folder}; rm -r /root/moved; {start}",
            host,
        )
        eventually(lambda: lab.answer("head", "sinfo -h"))
    with lab.meddled(host, f"cat /dev/zero > {folder}/filler; true", f"rm {folder}/filler"):
        yield


def answers(lab, host, port, on):
    attempt = f"import socket; socket.create_connection(('{host}', {port}), 3)"
    return lab.host(on).run("python3 -c %s", attempt).rc == 0


class TestDefaults:
    def test_a_user_with_no_job_cannot_log_in_to_a_node(self, lab):
        assert login(lab, "g1", "user2").status != 0
        assert login(lab, "head", "user2").status == 0
        assert f"job_{lab.running}" in login(lab, "g1", "user1", "cat /proc/self/cgroup").out

    def test_a_user_does_not_see_anothers_command_line(self, lab):
        job = lab.submit("user1", "--export=ALL,HF_TOKEN=hush", "true")
        lines = f"sacct -aXnP -j {job} -o submitline"
        eventually(lambda: "hush" in lab.output("user1", lines))
        assert "hush" not in lab.output("user2", lines)
        assert "user1" in lab.output("user2", "squeue; sshare -a")
        assert lab.running in [row["job"] for row in lab.clustergen("report").json["jobs"]]

    def test_prometheus_and_the_exporters_answer_no_other_host(self, lab):
        assert answers(lab, "127.0.0.1", 9090, on="head") and answers(lab, "g1", 9100, on="head")
        assert not answers(lab, "head", 9090, on="g2")
        assert not answers(lab, "g1", 9100, on="g2")

    def test_mariadb_listens_on_loopback(self, lab):
        assert lab.sh("ss -Hltn sport = 3306 | awk '{print $4}'") == "127.0.0.1:3306"

    def test_a_gpu_that_is_not_declared_is_closed_until_it_is_waived(self, lab):
        def open_to_a_job():
            said = lab.output("user2", "srun -w g2 cat /dev/nvidia4 2>&1; true")
            return "No such device" in said  # the simulated driver's answer to an open

        with lab.broken("g2", "gpu-extra"):
            lab.sh("clustergen-health", "g2")
            assert not open_to_a_job()
            lab.change("exceptions: {g2: {reason: display, waive: [gpu-extra]}}")
            lab.apply()
            lab.sh("clustergen-health", "g2")
            assert open_to_a_job()

    def test_a_second_host_keeps_an_encrypted_copy_and_its_key_does_nothing_else(self, lab):
        lab.sh("systemctl start clustergen-backup")
        copies = lab.answer("g1", "head -qn1 /var/backups/clustergen-copies/*").splitlines()
        assert copies == ["age-encryption.org/v1"] * 2
        ssh = "ssh -oStrictHostKeyChecking=no -i /etc/clustergen/backup-key g1"
        assert "only hand in a backup" in lab.head.run(f"{ssh} id </dev/null").stderr

    def test_a_copy_to_a_folder_that_is_not_mounted_is_refused(self, lab):
        lab.sh("mkdir -p /mnt/offsite")
        lab.change("backup: {copy_to: /mnt/offsite}")
        assert "same file system" in lab.apply(expect=1).only("backup-copy")["message"]

    def test_a_user_who_leaves_the_model_loses_her_association_and_her_login(self, lab):
        lab.sh("sacctmgr -i add account portal; sacctmgr -i add user daemon account=portal")
        lab.change("{users: {user2: DROP}, accounts: {speech: {users: DROP}}}")
        assert "user2" in lab.apply(expect=1).only("access-at-risk")["message"]
        lab.apply("--accept-access-loss")
        assert lab.sh("sacctmgr -nP show user format=user").split() == ["daemon", "root", "user1"]
        assert login(lab, "head", "user2").status != 0 and lab.head.file("/home/user2").exists
        lab.sh("sacctmgr -i delete user daemon; sacctmgr -i delete account portal")
        lab.change("{users: {user2: {uid: 3002}}, accounts: {speech: {users: [user2]}}}")
        lab.apply()
        assert login(lab, "head", "user2").status == 0

    def test_a_retired_node_loses_the_key(self, lab):
        lab.change("nodes: {gpu: {hosts: g1}}")
        drop_host(lab, "g2")
        lab.apply()
        assert not lab.host("g2").file("/etc/munge/munge.key").exists
        assert lab.host("g2").run("scontrol update partitionname=closed state=up").rc != 0

    @pytest.mark.parametrize(
        "code", ["backup-stale", "database-down", "database-disk-full", "state-not-saved"]
    )
    def test_status_and_validate_report_what_threatens_the_records(self, code, lab):
        fails = "mkdir -p /run/systemd/system/clustergen-backup.service.d; cd $_; printf"
        fails += " '[Service]\\nExecStartPre=false' > x.conf; systemctl daemon-reload;"
        fails += " systemctl start clustergen-backup; rm x.conf; systemctl daemon-reload"
        mishap = {
            "backup-stale": lambda: lab.meddled("head", fails, "systemctl start clustergen-backup"),
            "database-down": lambda: lab.meddled(
                "head", "systemctl stop slurmdbd", "systemctl start slurmdbd"
            ),
            "database-disk-full": lambda: full(lab, "/var/lib/mysql", unit="mariadb"),
            "state-not-saved": lambda: full(lab, STATE, unit="slurmctld"),
        }[code]
        with mishap():
            assert code in lab.clustergen("status").codes
            assert code in errors(lab.clustergen("validate", expect=1))
        eventually(lambda: lab.clustergen("validate", expect=None).findings == [])
        lab.clustergen("backup")
        assert "Last backup: state " in cli("status", lab.folder, expect=0).out

    def test_trial_jobs_run_in_a_closed_partition_or_say_that_they_did_not(self, lab):
        lab.change("partitions: {main: {allow_accounts: [vision, speech]}, closed: DROP}")
        lab.apply()
        trials = "sacct -aXnP -S now-1hour --name=clustergen-validate -o User"
        assert lab.clustergen("validate", "--jobs").findings == []
        eventually(lambda: lab.sh(trials) == "user1", 15)
        with lab.meddled("head", "scontrol update partitionname=main state=inactive", "true"):
            assert errors(lab.clustergen("validate", "--jobs", expect=1)) == {"trial-not-run"}
        lab.sh("scontrol update partitionname=main state=up")
        lab.change("partitions: {closed: {nodes: gpu}}")
        lab.apply()
        lab.sh("scontrol update partitionname=closed state=down")

    def test_a_purge_time_needs_consent_and_is_backed_up_first(self, lab):
        lab.change("slurm: {slurmdbd_conf: {PurgeJobAfter: 6months}}")
        assert errors(lab.apply(expect=1)) == {"records-at-risk"}
        said = cli("apply", lab.folder, "--yes", "--accept-record-loss", expect=0).err
        assert said.index("records-at-risk") < said.index("Start slurmdbd")
        assert "before-change.database" in lab.sh("ls /var/backups/clustergen")
        lab.change("slurm: {slurmdbd_conf: {PurgeJobAfter: 12months}}")
        assert lab.clustergen("plan").findings == []


class TestThePlan:
    def test_prune_accepts_only_the_loss_of_what_it_removes(self, lab):
        lab.change("partitions: {main: {allow_accounts: [vision]}}")
        assert "user2" in lab.apply("--prune", expect=1).only("access-at-risk")["message"]

    @pytest.mark.parametrize(
        ("options", "change"),
        [
            ("-t 1-0", "partitions: {main: {max_time: 12h}}"),
            ("--qos=high", "accounts: {vision: {qos: [normal, few]}}"),
            ("", "partitions: {main: {allow_accounts: [speech]}}"),
            ("-N2", "partitions: {main: {max_nodes: 1}}"),
            ("--qos=few --gres=gpu:2", "qos: {few: {per_job: {gpus: 1}}}"),
        ],
        ids=["time", "qos", "accounts", "nodes", "size"],
    )
    def test_a_pending_job_that_would_never_start_is_named(self, options, change, lab):
        job = lab.submit("user1", f"--begin=now+1day {options}")
        lab.submit("user2", "--begin=now+1day -t 5")
        lab.change(change)
        outcome = lab.apply("--accept-access-loss", expect=1)
        assert errors(outcome) == {"jobs-at-risk"} and jobs_named(outcome) == {job}

    def test_a_user_with_jobs_is_removed_whole_or_not_at_all(self, lab):
        job = lab.start("user2", "-w g2")
        lab.change("accounts: {speech: {users: DROP}}")
        outcome = lab.apply("--prune", "--accept-access-loss", expect=1)
        assert job in outcome.only("jobs-at-risk")["message"] and outcome.json["changes"] == []
        lab.apply("--accept-job-loss", "--accept-access-loss")
        eventually(lambda: lab.job(job) == "CANCELLED")
        assert "user2" not in lab.sh("sacctmgr -nP show assoc")

    @pytest.mark.parametrize(
        "commands",
        [
            [
                "scontrol update partitionname=main AllowAccounts=vision",
                "scontrol update partitionname=main MaxTime=5-0",
                "scontrol update partitionname=main PreemptMode=cancel",
                "scontrol update node=g2 weight=9",
                "scontrol update node=g2 availablefeatures=fast",
            ],
            [
                "sacctmgr -i modify user user2 set AdminLevel=Admin",
                "sacctmgr -i add coordinator account=vision names=user2",
                "sacctmgr -i modify user user2 set qos+=high",
                "sacctmgr -i modify user user2 set MaxWall=10",
                "sacctmgr -i modify account speech set GrpTRESMins=cpu=99",
            ],
        ],
        ids=["scontrol", "sacctmgr"],
    )
    def test_each_change_by_hand_is_found_and_taken_back(self, commands, lab):
        for count, command in enumerate(commands, 1):
            lab.sh(command)
            steps = lab.clustergen("plan", "--exit-code", expect=3).json["steps"]
            # To take a member's own QOS list back, slurmctld has to read the accounts again.
            reloads = sum("qos+=" in done for done in commands[:count])
            assert len(steps) == count + reloads
            assert sum("reads the accounts again" in step["text"] for step in steps) == reloads
        lab.apply("--accept-access-loss")
        assert lab.clustergen("plan", "--exit-code").json["steps"] == []

    def test_an_accounts_last_qos_and_a_last_preemption_are_taken_away(self, lab):
        lab.change("qos: {high: {preempts: few}}")
        lab.apply()
        lab.change("{qos: {high: {preempts: DROP}}, accounts: {vision: {qos: DROP}}}")
        lab.apply()
        assert lab.sh("sacctmgr -nP show assoc user=user1 format=qos") == "normal"
        assert lab.clustergen("plan").json["steps"] == []

    def test_a_stale_checkout_says_whose_change_it_would_undo(self, lab, tmp_path):
        def git(folder, *arguments):
            names = ("-c", "user.name=admin", "-c", "user.email=admin@example.org")
            command = ["git", "-C", folder, *names, *arguments]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        first, second = tmp_path / "first", tmp_path / "second"
        first.mkdir()
        shutil.copy(lab.model, first)
        shutil.copy(lab.folder / "ssh_config", first)
        for arguments in (
            ["init"],
            ["add", "."],
            ["commit", "-m", "Start"],
            ["clone", ".", second],
        ):
            git(first, *arguments)
        write_model(first, "exceptions: {g2: {reason: fan, down: true}}", lab.model.read_text())
        git(first, "commit", "-am", "Take g2 out")
        cli("apply", first, "--yes", expect=0)
        commit = git(first, "rev-parse", "HEAD")[:10]
        refused = cli("apply", second, "--yes", "--json", expect=1).only("stale-model")
        assert commit in refused["message"] and "exceptions.g2" in refused["message"]
        assert "fan" in lab.node("g2", "%E")
        assert commit in cli("rollback", second, "--list", expect=0).out
        git(second, "pull")
        write_model(second, {}, lab.model.read_text())
        cli("apply", second, "--yes", expect=0)
        assert lab.node("g2") == "idle"

    def test_a_declaration_that_the_hardware_contradicts_drains_no_node(self, lab):
        lab.change("gpu_types: {a100: {product: A100-PCIE, memory: 80G}}")
        outcome = lab.apply(expect=1)
        assert outcome.json["changes"] == [] and errors(outcome) == {"wrong-declaration"}

    def test_the_plan_says_whose_key_changes_and_shows_each_diff_once(self, lab):
        lab.change(
            {"users": {"user2": {"ssh_keys": PUBLIC_KEY}}, "slurm": {"conf": {"KillWait": 9}}}
        )
        planned = lab.clustergen("plan", "--diff")
        assert "change the SSH keys of user2" in steps(planned)
        assert planned.json["diff"].count("+KillWait=9") == 1

    def test_a_fault_from_before_does_not_fail_an_apply(self, lab):
        with lab.broken("g2", "gpu-lost"):
            eventually(lambda: lab.node("g2").startswith("drain"))
            assert lab.apply().only("gpu-lost")["severity"] == "warning"
        eventually(lambda: lab.node("g2") == "idle")

    def test_thirty_users_are_added_on_a_shared_home(self, lab):
        people = {f"new{n}": {"uid": 4000 + n, "ssh_keys": PUBLIC_KEY} for n in range(30)}
        lab.change({"users": people})
        assert lab.apply().findings == []
        assert lab.sh("cat /home/new*/.ssh/authorized_keys* | grep -c ssh-ed") == "30"


def test_lab_up_in_its_own_folder_keeps_the_files_that_the_model_names(lab):
    (lab.folder / "more.yaml").write_text("licenses: {matlab: 2}")
    lab.change("include: more.yaml")
    before = lab.model.read_text()
    boot_new_hosts(lab)
    assert lab.model.read_text() == before


def test_an_apply_that_was_killed_with_slurmctld_stopped_still_spares_the_same_jobs(lab):
    job = lab.start("user2", "-w g2", "sleep 600")
    lab.change("exceptions: {g2: {reason: RMA, dead_gpus: '0000:1a:00.0'}}")
    with started("apply", lab.folder, until="Stop the nodes that change") as process:
        os.killpg(process.pid, signal.SIGKILL)
    lab.sh("systemctl stop slurmctld")
    finished = lab.apply_once_unlocked()
    assert errors(finished) == set()
    assert lab.job(job) == "RUNNING" and lab.node("g2", "%T %G") == "mixed gpu:a100:3"


class TestAFullDisk:
    def test_a_full_state_folder_stops_a_change_and_a_backup(self, lab):
        job = lab.submit("user1", "-w g2 -t 5 --hold")
        with full(lab, STATE, unit="slurmctld"):
            lab.sh(f"scontrol release {job}")
            eventually(lambda: lab.job(job) == "RUNNING")
            lab.change("partitions: {main: {max_time: 3d}}")
            assert errors(lab.apply(expect=1)) == {"state-not-saved"}
            assert "state-not-saved" in errors(lab.clustergen("backup", expect=1))
            assert lab.job(job) == "RUNNING"

    def test_one_nodes_full_disk_does_not_revert_the_others(self, lab):
        lab.change("slurm: {conf: {KillWait: 9}}")
        with full(lab, "/etc/slurm", "g2"):
            outcome = lab.apply(expect=1)
        assert "reverted" not in outcome.codes
        assert "= 9 sec" in lab.sh("scontrol show config | grep KillWait")
        assert lab.apply().findings == []


class TestRotation:
    def test_a_busy_node_that_is_marked_down_stops_a_rotation(self, lab):
        job, before = lab.start("user1", "-w g2"), lab.sh(KEY)
        lab.change("exceptions: {g2: {reason: fan, down: true}}")
        lab.apply()
        outcome = cli("rotate-key", "munge", lab.folder, "--yes", "--json", expect=1)
        assert job in outcome.only("jobs-at-risk")["message"] and lab.sh(KEY) == before

    def test_apply_finishes_a_rotation_only_with_every_busy_node(self, lab):
        """The controller's file is new, as a rotation that was killed leaves it."""
        job = lab.start("user1", "-w g2")
        lab.sh("head -c 128 /dev/urandom > /etc/munge/munge.key")
        until = "until test -e /home/back; do sleep 0.3; done; rm /home/back"
        lab.sh(f"systemd-run sh -c 'systemctl stop ssh; {until}; systemctl start ssh'", "g2")
        try:
            assert job in lab.apply(expect=1).only("jobs-at-risk")["message"]
        finally:
            lab.sh("touch /home/back")
            eventually(lambda: lab.answer("g2", "echo up"))
        assert errors(lab.apply("--nodes", "g1", expect=1)) == {"outside-nodes"}
        lab.apply()
        assert lab.output("user1", "srun -N2 true") == "" and lab.job(job) == "RUNNING"

    def test_jobs_that_end_during_a_rotation_are_recorded(self, lab):
        script = "until test -e ~/go; do sleep 0.1; done; sleep $((SLURM_ARRAY_TASK_ID * 5))e-1"
        array = lab.submit("user1", "--array=0-19 --mem=10 -o /dev/null", script)
        states = f"sacct -XDnP -j {array} -o State"
        eventually(lambda: lab.sh(states).split() == ["RUNNING"] * 20)
        lab.sh("touch /home/user1/go")
        cli("rotate-key", "munge", lab.folder, "--yes", expect=0)
        eventually(lambda: lab.sh(states).split() == ["COMPLETED"] * 20, 45)

    def test_a_killed_rotation_does_not_block_a_change_that_could_end_jobs(self, lab):
        with lab.changed("partitions: {spare: {nodes: g1}}"):
            lab.apply()
            job, before = lab.start("user1", "-w g2"), lab.sh(KEY)
            with started("rotate-key", "munge", lab.folder, until="switching to") as process:
                os.killpg(process.pid, signal.SIGKILL)
            lab.sh("systemctl stop slurmctld")
        assert errors(lab.apply()) == set() and lab.job(job) == "RUNNING"
        assert lab.sh(KEY, "g1") == lab.sh(KEY, "g2") == lab.sh(KEY) != before
        assert "spare" not in lab.sh("sinfo") and lab.clustergen("plan").json["steps"] == []

    def test_nor_does_it_block_a_change_that_ends_none(self, lab):
        with started("rotate-key", "munge", lab.folder, until="switching to") as process:
            os.killpg(process.pid, signal.SIGKILL)
        lab.sh("systemctl stop slurmctld")
        lab.change("slurm: {conf: {KillWait: 9}}")
        assert errors(lab.apply(expect=None)) == set() and lab.sh("sinfo -hR") == ""
        assert lab.clustergen("plan").json["steps"] == []

    def test_a_node_that_a_killed_rotation_missed_takes_the_key_by_itself(self, lab):
        job, before = lab.start("user1", "-w g2"), lab.sh(KEY)
        with started(
            "rotate-key", "munge", lab.folder, until="switching to the new key"
        ) as process:
            os.killpg(process.pid, signal.SIGKILL)
        lab.call(call(key_switch.switch, "munge", is_in_charge=True))
        lab.sh("systemctl start slurmctld")
        eventually(lambda: lab.sh(KEY, "g1") == lab.sh(KEY, "g2") == lab.sh(KEY) != before, 60)
        assert errors(lab.apply()) == set() and lab.job(job) == "RUNNING"
        assert lab.output("user1", "srun -N2 true") == ""


class TestTheLock:
    def test_reboot_waits_for_an_apply_and_drain_does_not(self, lab):
        lab.change("slurm: {conf: {KillWait: 9}}")
        boot = lab.sh("cat /proc/sys/kernel/random/boot_id", "g2")
        with started("apply", lab.folder, until="Write Slurm's files") as process:
            os.killpg(process.pid, signal.SIGSTOP)
            try:
                reboot = cli("reboot", "g2", "--cluster", lab.folder, "--json")
                cli("drain", "g2", "--cluster", lab.folder, "--reason", "smoke", expect=0)
            finally:
                os.killpg(process.pid, signal.SIGCONT)
                process.communicate()
        assert reboot.codes == {"apply-locked"} and "smoke" in lab.node("g2", "%E")
        assert lab.sh("cat /proc/sys/kernel/random/boot_id", "g2") == boot
        cli("resume", "g2", "--cluster", lab.folder, expect=0)


class TestRestore:
    def test_an_old_backup_is_restored_beside_fourteen_newer_ones(self, lab, tmp_path):
        made = lab.clustergen("backup", "-o", tmp_path).json["backups"]
        for one in made:
            ending = one["path"].partition("Z.")[2]
            os.rename(one["fetched"], tmp_path / f"test-20200101T000000Z.{ending}")  # noqa: PTH104
            name = f"/var/backups/clustergen/test-202101${{day}}T000000Z.{ending}"
            lab.sh(f"for day in $(seq 10 23); do cp {one['path']} {name}; done")
        outcome = lab.clustergen("restore", "--yes", "--accept-job-loss", "--from", tmp_path)
        assert outcome.findings == [] and lab.head.service("slurmctld").is_running

    def test_a_job_that_has_ended_since_the_backup_holds_no_gpu_after_the_restore(self, lab):
        job = lab.start("user1", "--gres=gpu:1", "until test -e ~/ended; do sleep 1; done")
        lab.clustergen("backup")
        lab.output("user1", "touch ended")
        eventually(lambda: lab.job(job) == "COMPLETED")
        lab.clustergen("restore", "--yes", "--accept-job-loss")
        eventually(lambda: lab.job(job) == "CANCELLED", 20)

    def test_a_restore_brings_back_no_key_user_job_id_or_job(self, lab):
        waiting = lab.submit("user1", "--hold", "echo once >> ~/once")
        kept = lab.submit("user1", "--hold", "true")
        lab.sh(
            f"scontrol update job={waiting} starttime=now+20; scontrol release {waiting}; sleep 6"
        )
        time = lab.clustergen("backup").json["backups"][0]["path"].split("-")[-1].split(".")[0]
        lab.sh(f"scontrol update job={waiting} starttime=now")
        eventually(lambda: lab.job(waiting) == "COMPLETED")
        cli("rotate-key", "munge", lab.folder, "--yes", expect=0)
        lab.change("accounts: {speech: {users: DROP}}")
        lab.apply("--prune", "--accept-access-loss")
        key, last = lab.sh(KEY), lab.submit("user1", "--hold")
        outcome = lab.clustergen("restore", "--yes", "--accept-job-loss", "--at", time)
        assert lab.sh(KEY) == lab.sh(KEY, "g1") == key
        assert any("user2 in speech" in text for text in steps(outcome))
        assert "user2" not in lab.sh("sacctmgr -nP show assoc")
        assert int(lab.submit("user1", "--hold")) > int(last)
        assert (lab.job(waiting), lab.job(kept)) == ("FAILED", "PENDING")
        assert lab.sh("cat /home/user1/once") == "once"

    def test_a_lost_controller_comes_back_from_the_second_copy(self, lab):
        lab.sh("sleep 6; systemctl start clustergen-backup")
        cli("lab", "wipe", lab.folder, "head", expect=0)
        assert errors(lab.clustergen("restore", "--yes")) == set()
        assert lab.running in lab.sh("sacct -aXnP -S now-1day -o JobID").split()
        assert lab.clustergen("backup").findings == []  # g1 has taken the new controller's key
