"""Changes under running and pending jobs. The tests of a class build on each other."""

import contextlib
import os
import subprocess
import sys

import pytest

from clustergen.lab.access import ssh_command
from tests.support.changes import (
    SCRIPT,
    assert_nothing_lost,
    boot_new_hosts,
    busy_lab,
    drop_host,
    steps,
)
from tests.support.labs import cli, eventually

# Except on 24.11, tests with this mark are in the slow suite. They need s1's fifth GPU.
further = pytest.mark.further
# In CI, test_manual.py makes these changes on 24.11.
in_the_manual = pytest.mark.in_the_manual


class Changes:
    @pytest.fixture(scope="class")
    @classmethod
    def lab(cls, tmp_path_factory):
        with busy_lab(cls.release, tmp_path_factory) as lab:
            yield lab

    @pytest.fixture(autouse=True)
    def nothing_is_lost(self, lab, request):
        mark = request.node.get_closest_marker("further")
        if mark and not lab.answer("s1", "ls /dev/nvidia4"):
            cli(
                "lab", "break", lab.folder, "s1", "gpu-extra", expect=0
            )  # as the node changes leave it
            lab.change("nodes: {spare: {gpus: {a100: 5}}}")
            lab.apply()
        yield
        assert_nothing_lost(lab)
        assert lab.clustergen("plan", "--exit-code").json["steps"] == []

    @in_the_manual
    def test_add_a_node(self, lab):
        lab.change(
            "nodes: {gpu: {hosts: 'a1,g[1-2]'}}"
        )  # it sorts first, which shifts Slurm's indexes
        boot_new_hosts(lab)
        with lab.meddled(
            "head",
            "scontrol update node=s1 state=drain reason=mine",
            "scontrol update node=s1 state=resume",
        ):
            outcome = lab.apply()
            assert lab.node("s1", "%T %E") == "drained mine"
        assert steps(outcome)["add a1"]["action"] == (
            "restart" if self.release == "22.05" else "reconfigure"
        )
        assert sorted(lab.output("user2", "srun -w a1,g2 -N2 --gres=gpu:1 hostname").split()) == [
            "a1",
            "g2",
        ]

    @in_the_manual
    def test_retire_a_node_once_its_job_is_done(self, lab):
        job = lab.start("user2", "-w a1", "until test -e ~/go; do sleep 0.2; done")
        lab.change("nodes: {gpu: {hosts: 'g[1-2]'}}")
        drop_host(lab, "a1")
        refusal = lab.apply(expect=1)
        assert (
            steps(refusal)["retire a1"]["jobs"] == [job]
            and job in refusal.only("jobs-at-risk")["message"]
        )
        assert "deadline" in lab.apply("--deadline", "1s", expect=1).only("jobs-at-risk")["message"]
        assert lab.node("a1") == "draining"
        lab.sh("systemd-run --on-active=4 --timer-property=AccuracySec=1ms touch /home/user2/go")
        lab.apply("--drain")
        assert lab.sh(f"sacct -XnP -j {job} -o State") == "COMPLETED"
        assert "a1" not in lab.sh("sinfo -h -N -o %N")
        assert lab.answer(
            "a1", "systemctl is-active slurmd; systemctl is-enabled slurmd"
        ).split() == ["inactive", "disabled"]

    @pytest.mark.slow
    def test_leave_out_a_dead_gpu_under_a_job_that_uses_none(self, lab):
        cli("lab", "break", lab.folder, "g2", "gpu-lost", "--gpu", 1, expect=0)
        lab.sh("clustergen-health", "g2")
        assert lab.node("g2") == "draining"
        lab.change("exceptions: {g2: {reason: RMA, dead_gpus: '0000:1a:00.0'}}")
        assert lab.apply().findings == []
        assert lab.node("g2", "%T %G") == "mixed gpu:a100:3"
        opens = (
            "srun -w g2 --gres=gpu:2 sh -c 'cat /dev/nvidia[0-9] 2>&1 | grep such | cut -d: -f2'"
        )
        assert lab.output("user2", opens).split() == ["/dev/nvidia0", "/dev/nvidia2"]

    @pytest.mark.slow
    def test_change_a_nodes_gpus(self, lab):
        with lab.changed("nodes: {gpu: {gpus: {a100: 3}}}"):
            assert lab.running[0] in lab.apply(expect=1).only("jobs-at-risk")["message"]
        lab.change("nodes: {spare: {gpus: {a100: 5}}}")
        assert lab.apply(expect=1).only("wrong-declaration")["nodes"] == ["s1"]
        state = "scontrol update node=s1 state="
        with lab.meddled("head", f"{state}drain reason=mine", f"{state}resume"):
            assert "/dev/nvidia4" in lab.apply(expect=1).only("files-refused")["message"]
        cli("lab", "break", lab.folder, "s1", "gpu-extra", expect=0)
        assert lab.apply().findings == []
        assert (
            lab.output("user2", "srun -w s1 --gres=gpu:5 printenv CUDA_VISIBLE_DEVICES")
            == "0,1,2,3,4"
        )

    @pytest.mark.slow
    @further
    def test_change_a_mig_layout(self, lab):
        if self.release != "24.11":
            pytest.skip("of Debian's builds, only 24.11 has the NVML plugin")
        for layout in ({"1g.10gb": 7}, {"3g.40gb": 2}):
            lab.change(
                {
                    "nodes": {
                        "spare": {
                            "gpus": [{"type": "a100", "mig": layout}, {"type": "a100", "count": 4}]
                        }
                    }
                }
            )
            assert lab.apply().findings == []
        assert (
            lab.output("user2", "srun --gres=gpu:3g.40gb:2 printenv CUDA_VISIBLE_DEVICES").count(
                "MIG-"
            )
            == 2
        )

    @further
    @pytest.mark.slow
    def test_leave_out_a_dead_gpu_under_autodetect(self, lab):
        if self.release != "24.11":
            pytest.skip("of Debian's builds, only 24.11 has the NVML plugin")
        mig = {"type": "a100", "count": 2, "mig": {"3g.40gb": 2}}
        lab.change({"nodes": {"spare": {"gpus": [mig, {"type": "a100", "count": 3}]}}})
        assert lab.apply().findings == []
        dead = {"reason": "RMA", "dead_gpus": [{"pci": "0000:17:00.0", "minor": 0}]}
        with lab.changed({"exceptions": {"s1": dead | {"waive": "exception-recovered"}}}):
            for fault in (None, "gpu-lost"):  # a card that still answers, and one that does not
                with lab.broken("s1", fault) if fault else contextlib.nullcontext():
                    assert lab.apply().findings == []
                    lab.sh("systemctl restart slurmd", "s1")
                    found = lab.sh("slurmd -G 2>&1 | grep 'Gres Name=gpu'", "s1")
                    assert found.count("Type=3g.40gb") == found.count("File=/dev/nvidia1,") == 2
                    for gres, count in (("3g.40gb", 2), ("a100", 3)):
                        ask = f"srun -w s1 --gres=gpu:{gres}:{count} printenv CUDA_VISIBLE_DEVICES"
                        assert len(lab.output("user2", ask).split(",")) == count
        cli("lab", "break", lab.folder, "s1", "gpu-extra", expect=0)  # which mending took away
        assert lab.apply().findings == []

    @further
    def test_add_a_gpu_type_with_a_qos_limit(self, lab):
        lab.change("""
            slurm: {require_gpu_type: true}
            gpu_types: {big: {product: A100}}
            nodes: {spare: {gpus: [{type: big, count: 5}]}}
            qos: {few: {per_user: {gpus: {big: 1}}}}
            partitions: {scarce: {nodes: spare, qos: few}}""")
        assert lab.apply().findings == []
        assert lab.output("user2", "srun -p scarce --gres=gpu:big:1 hostname") == "s1"
        assert "QOS" in lab.run("user2", "sbatch -p scarce --gres=gpu:big:2 --wrap true").stderr

    @further
    def test_move_a_busy_node_between_partitions_and_roll_back(self, lab):
        members = "sinfo -h -p main,scarce -o '%R %N' -S P"
        before = lab.sh(members)
        with lab.changed("partitions: {main: {nodes: 'g1,s1'}, scarce: {nodes: 'g2,s1'}}"):
            assert "partition main: loses g2" in steps(lab.apply())
            assert lab.sh(members).splitlines() == ["main g1,s1", "scarce g2,s1"]
            assert_nothing_lost(lab)
            assert "partition main: gains g2" in steps(lab.clustergen("rollback", "--yes"))
        assert lab.sh(members) == before
        records = lab.clustergen("rollback", "--list").json["records"]
        assert [r["outcome"] for r in records[-2:]] == ["done"] * 2 and "@" in records[-1]["who"]

    @further
    def test_change_shares_and_reparent_an_account_with_its_usage(self, lab):
        usage = "sshare -nP -A speech -o RawUsage | head -1"
        lab.output("user2", "srun -w s1 sleep 2")
        before = eventually(lambda: int(lab.sh(usage)))
        lab.change("accounts: {vision: {shares: 60, parent: science}, speech: {parent: science}}")
        outcome = lab.apply()
        assert "account vision: parent root -> science, shares 40 -> 60" in steps(outcome)
        assert outcome.json["controller"] is None and len(outcome.json["changes"]) == 1
        assert "science|60" in lab.sh(
            "sacctmgr -nP show assoc account=vision format=ParentName,Share"
        )
        assert int(lab.sh(usage)) >= before > 0

    @further
    def test_many_new_accounts_are_loaded_whole(self, lab):
        lab.sh("useradd user3")
        accounts = {
            f"n{n}": {"parent": "science", "shares": n + 2, "description": "it's #1"}
            for n in range(45)
        }
        accounts["n1"] |= {
            "users": ["user3"],
            "qos": ["few", "normal"],
            "total": {"gpus": {"big": 3}},
        }
        accounts["n2"] |= {
            "users": {"user3": {"default": True, "shares": "parent"}},
            "per_job": {"time": "2h"},
        }
        lab.change({"accounts": accounts})
        lab.apply()
        shown = (
            "sacctmgr -nP show assoc account=n1,n2 format=Account,User,Share,QOS,GrpTRES,MaxWall"
        )
        assert {"n1||3|few,normal|gres/gpu:big=3|", "n2|user3|parent|normal||02:00:00"} <= set(
            lab.sh(shown).splitlines()
        )
        assert lab.sh("sacctmgr -nP show user user3 format=DefaultAccount") == "n2"

    @further
    def test_a_portals_entries_are_reported_and_removed_only_on_request(self, lab):
        lab.sh("sacctmgr -i add account portal && sacctmgr -i add user user2 account=portal")
        assert "user user2 in portal" in lab.apply().only("undeclared-entries")["message"]
        assert "remove account portal" in steps(lab.apply("--prune"))
        assert lab.sh("sacctmgr -nP show assoc user=user2 format=Account") == "speech"

    @further
    def test_losses_are_refused(self, lab):
        with lab.changed("partitions: {main: {allow_accounts: [vision]}}"):
            assert "user2" in lab.apply(expect=1).only("access-at-risk")["message"]
        with lab.changed("partitions: {closed: DROP}"):
            assert lab.pending[1] in lab.apply(expect=1).only("jobs-at-risk")["message"]
        with lab.changed("slurm: {state_dir: /srv/elsewhere}"):
            assert lab.apply("--accept-job-loss", expect=1).codes == {"would-lose-state"}

    @further
    def test_a_hand_edit_is_shown_backed_up_and_replaced(self, lab):
        lab.sh("echo KillWait=77 >> /etc/slurm/slurm.conf", "s1")
        plan = lab.clustergen("plan", "--diff", "--exit-code", expect=3)
        assert (
            list(steps(plan)) == ["s1: slurm.conf edited by hand"]
            and "-KillWait=77" in plan.json["diff"]
        )
        assert {change["host"] for change in lab.apply().json["changes"]} == {"s1"}
        assert lab.sh("grep -rl KillWait=77 /etc/slurm /var/lib/clustergen", "s1").startswith(
            "/var/lib/clustergen/replaced/"
        )

    @further
    def test_files_that_a_scratch_controller_refuses_never_go_live(self, lab):
        with lab.changed("slurm: {conf: {JobSubmitPlugins: our_own}}"):
            outcome = lab.apply(expect=1)
        assert "our_own" in outcome.only("files-refused")["message"]
        assert outcome.json["changes"] == []

    @further
    def test_if_the_controller_does_not_come_back_the_previous_files_do(self, lab):
        with lab.changed(
            "slurm: {conf: {SlurmctldPort: 3306}}"
        ):  # free for the scratch one, and taken here
            outcome = lab.apply(expect=1)
        if self.release == "22.05":  # whose running steps would not find the controller again
            assert outcome.codes == {"jobs-at-risk"} and outcome.json["changes"] == []
            return
        assert outcome.codes == {"daemon-down", "reverted"}
        assert "already in use" in outcome.only("daemon-down")["message"]
        assert not any(
            "SlurmctldPort" in lab.sh("cat /etc/slurm/slurm.conf", host) for host in lab.hosts
        )
        assert lab.apply().findings == []

    @further
    def test_a_routine_change_leaves_what_the_playbook_would(self, lab):
        change = "{partitions: {main: {max_time: 9d}}, accounts: {speech: {shares: 7}}}"
        lab.change(change)
        # Ansible would refuse this setting, so it cannot have run.
        done = cli("apply", lab.folder, "--yes", expect=0, env={**os.environ, "ANSIBLE_FORKS": "0"})
        assert "Keep the new files" in done.err and lab.sh("sinfo -h -p main -o %l") == "9-00:00:00"
        lab.assert_the_playbook_changes_nothing("--check")

    @further
    def test_the_bare_playbook_does_not_change_files_under_jobs(self, lab):
        with lab.changed("slurm: {conf: {KillWait: 31}}"):
            done = lab.playbook("site.yml")
        assert done.returncode and "jobs-at-risk" in done.stdout

    @pytest.mark.parametrize(
        "moment",
        [
            pytest.param("Stop the nodes that change", marks=pytest.mark.slow),
            "Restart the other nodes",
            pytest.param("Keep the new files", marks=pytest.mark.slow),
        ],
    )
    @further
    def test_a_killed_apply_is_finished_by_the_next(self, lab, moment):
        shards = len(moment) % 7 + 2
        lab.change("gpu_types: {big: {product: A100}}")
        lab.change({"nodes": {"spare": {"gpus": [{"type": "big", "count": 5, "shards": shards}]}}})
        if "Restart" in moment:
            lab.change("slurm: {conf: {SlurmdPidFile: /run/other.pid}}")
        command = [sys.executable, "-m", "clustergen", "apply", lab.folder, "--yes"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as doomed:
            assert any(moment in line for line in doomed.stderr)
            doomed.kill()
        finished = lab.apply_once_unlocked()
        assert finished.codes <= {"price-changes"}  # a shard's price follows the number of shards
        assert lab.node("s1") == "idle" and f":{5 * shards}" in lab.node("s1", "%G")

    @further
    def test_two_admins_cannot_apply_at_once_and_a_dead_ones_lock_goes(self, lab):
        job = lab.start("user2", "-w s1 --gres=shard:1", SCRIPT)
        command = [sys.executable, "-m", "clustergen", "apply", lab.folder, "--yes", "--drain"]
        with (
            lab.changed("nodes: {spare: {gpus: [{type: big, count: 5}]}}"),
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first,
        ):
            assert any("waiting for jobs" in line for line in first.stderr)
            assert lab.apply(expect=1).codes == {"apply-locked"}
            first.kill()
        assert any(text.startswith("s1: lift the drain") for text in steps(lab.apply()))
        assert lab.node("s1") == "mixed"
        lab.sh(f"scancel {job}")

    @further
    @pytest.mark.slow
    def test_only_the_flag_accepts_the_loss_of_a_job(self, lab):
        lab.sh("scontrol create partitionname=adhoc nodes=s1")
        job = lab.start("user2", "-p adhoc")
        lab.change("slurm: {conf: {KillWait: 5}}")  # any reconfigure drops such a partition
        assert job in lab.apply(expect=1).only("jobs-at-risk")["message"]
        lab.apply("--accept-job-loss")
        eventually(lambda: job not in lab.sh("squeue -h -t running -o %i").split())

    @further
    @pytest.mark.slow
    def test_narrowed_runs_leave_no_host_on_other_files(self, lab):
        lab.change("{slurm: {conf: {KillWait: 32}}, accounts: {science: {shares: 7}}}")
        assert list(steps(lab.apply("--only", "accounts"))) == ["account science: shares 1 -> 7"]
        lab.apply("--nodes", "s1")
        assert all("KillWait=32" in lab.sh("cat /etc/slurm/slurm.conf", host) for host in lab.hosts)

    @further
    def test_a_host_that_is_down_blocks_nothing_and_catches_up(self, lab):
        subprocess.run([*ssh_command(lab.folder, "s1"), "systemctl poweroff"], check=False)
        eventually(lambda: not lab.answer("s1", "echo up"))
        lab.change("slurm: {conf: {KillWait: 33}}")
        assert lab.apply(expect=1).only("host-unreachable")["nodes"] == ["s1"]
        assert "33 sec" in lab.sh("scontrol show config | grep KillWait")
        boot_new_hosts(lab)
        assert {change["host"] for change in lab.apply().json["changes"]} == {"s1"}


@pytest.mark.slow
class TestOn2205(Changes):
    release = "22.05"


class TestOn2411(Changes):
    release = "24.11"


class TestOn2605(Changes):
    release = "26.05"
