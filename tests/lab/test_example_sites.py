"""Each example site, applied, with the jobs that its users would submit."""

import pytest

from tests.support.labs import eventually, lab_for
from tests.support.sites import INVENTORIES

SHOW = "sh -c 'echo $(hostname) $CUDA_VISIBLE_DEVICES'"
OPENS = "sh -c 'cat /dev/nvidia[0-9] 2>&1 | grep -v permitted | cut -d: -f2'"


class Example:
    options, scripts = (), 3

    @pytest.fixture(scope="class")
    @classmethod
    def lab(cls, tmp_path_factory):
        with lab_for(INVENTORIES / cls.site, tmp_path_factory, "--preinstall", *cls.options) as lab:
            lab.first = lab.apply()
            yield lab

    def test_it_comes_up_with_no_finding_and_no_complaint(self, lab):
        assert lab.first.codes <= {"host-skipped"}
        assert not (complaints := lab.complaints()), complaints

    def test_sbatch_accepts_every_script_of_the_guide(self, lab):
        lab.assert_the_guide_works(self.scripts)

    def test_trial_jobs_are_confined_and_limited(self, lab):
        assert lab.clustergen("validate", "--jobs").codes <= {"host-skipped"}


@pytest.mark.slow
class TestSingleServer(Example):
    site, options, scripts = "single-server", ("--slurm-version", "26.05"), 2

    def test_two_jobs_get_a_gpu_each_and_a_third_waits(self, lab):
        jobs = [lab.start(user, "--gres=gpu:1") for user in ("user1", "user2")]
        third = lab.submit("user1", "--gres=gpu:1", "true")
        eventually(lambda: lab.job(third, "%T %r") == "PENDING Resources")
        lab.sh(f"scancel {jobs[0]}")
        eventually(lambda: lab.job(third) == "COMPLETED")
        assert lab.job(jobs[1], "%l") == "4:00:00"


class TestH100Pair(Example):
    site = "h100-pair"

    def test_training_spans_both_nodes_from_the_login_host(self, lab):
        command = f"srun -N2 --gpus-per-node=h100:8 --gres=scratch:1T -C nvlink {SHOW}"
        assert sorted(lab.output("user1", command, on="login").splitlines()) == [
            f"{node} 0,1,2,3,4,5,6,7" for node in ("hgx1", "hgx2")
        ]

    def test_nodes_are_configless_and_the_login_host_runs_no_daemon(self, lab):
        assert not lab.host("hgx1").file("/etc/slurm/slurm.conf").exists
        assert lab.node("hgx1", "%G").startswith("gpu:h100:8(S:0-1)")
        assert not lab.host("login").service("slurmd").is_running

    def test_debug_refuses_two_nodes(self, lab):
        assert "Node count" in lab.run("user1", "sbatch -p debug -N2 --wrap true").stderr


@pytest.mark.slow
class TestDepartment(Example):
    site = "department"

    def test_a_constraint_picks_the_larger_a100(self, lab):
        assert lab.output("user1", f"srun --gres=gpu:a100:3 -C 80gb {SHOW}") == "amp02 0,1,2"

    def test_the_first_gpu_is_the_first_in_pci_order(self, lab):
        assert lab.output("user1", f"srun --gres=gpu:rtx8000:1 {OPENS}") == "/dev/nvidia2"

    def test_the_sites_prolog_runs(self, lab):
        assert (
            lab.output("user3", "srun -p cpu sh -c 'stat -c %U /var/tmp/scratch-$(id -u)'")
            == "user3"
        )

    def test_cpu_jobs_leave_cpus_for_the_gpus(self, lab):
        lab.start("user2", "-p cpu -w amp01 -n 24")
        more = lab.submit("user2", "-p cpu -w amp01 -n 1")
        assert lab.output("user1", f"srun -w amp01 --gres=gpu:a100:1 {SHOW}") == "amp01 0"
        assert lab.job(more) == "PENDING"
        lab.clear_queue()

    def test_the_scarce_gpus_are_limited_even_for_a_job_that_names_no_type(self, lab):
        assert lab.output("user1", f"srun -p h100 --gres=gpu:h100:2 {SHOW}") == "hop01 0,1"
        assert "QOS" in lab.run("user1", "sbatch -p h100 --gres=gpu:h100:3 --wrap true").stderr
        for untyped in ("--gres=gpu:3", "--gpus=3", "--gres=gpu", "-n3 --gpus-per-task=1"):
            refusal = lab.run("user1", f"sbatch -p h100 {untyped} --wrap true")
            assert refusal.rc and "name a GPU type" in refusal.stderr

    def test_a_unix_groups_member_has_its_account_and_limits(self, lab):
        user = "students_member"
        assert (
            lab.output(user, "srun -p viz --gres=gpu:a40:1 printenv SLURM_JOB_ACCOUNT")
            == "teaching"
        )
        assert lab.run(user, "sbatch -p h100 --gres=gpu:h100:1 --wrap true").rc
        assert lab.run(user, "sbatch --gres=gpu:a100:2 --wrap true").rc

    def test_a_user_in_two_accounts_has_the_declared_default(self, lab):
        assert lab.output("user1", "srun -p cpu printenv SLURM_JOB_ACCOUNT") == "vision"
        assert lab.output("user1", "srun -p cpu -A speech printenv SLURM_JOB_ACCOUNT") == "speech"

    def test_mps_shares_a_card(self, lab):
        command = "srun -p viz --gres=mps:25 printenv CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"
        assert lab.output("user1", command) == "25"

    def test_the_host_that_is_down_is_drained_and_was_left_alone(self, lab):
        assert lab.node("viz02", "%E") == "clustergen: power supply on order"
        assert not lab.host("viz02").file("/etc/slurm/slurm.conf").exists


@pytest.mark.slow
class TestInstitute(Example):
    site, scripts = "institute", 2  # no GPU type is in two nodes

    def test_a_job_gets_a_mig_slice(self, lab):
        output = lab.output("user1", f"srun --gres=gpu:3g.40gb:1 {SHOW}")
        assert output.startswith("mig01 MIG-")

    def test_the_sampler_tells_mig_instances_apart(self, lab):
        busy, idle = (
            lab.submit("user1", f"--gres=gpu:{kind}:1", script)
            for kind, script in (("2g.20gb", "gpu-load 5 --memory 10240"), ("1g.10gb", "sleep 5"))
        )
        eventually(
            lambda: (
                lab.sh(f"sacct -XnP -j {busy},{idle} -o SystemComment").count("clustergen1") == 2
            )
        )
        jobs = {job["job"]: job for job in lab.clustergen("report").json["jobs"]}
        assert (jobs[busy]["peak_memory"], jobs[busy]["gpus"]) == (
            0.5,
            pytest.approx(2 / 7, abs=1e-4),
        )
        # An A100's instance has no utilisation to read, but one with no process is idle.
        assert (jobs[idle]["utilization"], jobs[idle]["peak_memory"]) == (0, 0)
        assert jobs[busy]["unknown_gpu_hours"] > jobs[busy]["allocated_gpu_hours"] / 2

    def test_slurms_own_nvml_plugin_agrees(self, lab):
        lines = [
            line for line in lab.sh("slurmd -G 2>&1", "mig01").splitlines() if "Name=gpu" in line
        ]
        seen = [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]
        assert sorted((gpu["Type"], gpu["File"].split(",")[0], gpu["Cores"]) for gpu in seen) == [
            *[("1g.10gb", "/dev/nvidia0", "0-31")] * 7,
            *[("2g.20gb", "/dev/nvidia1", "0-31")] * 2,
            ("3g.40gb", "/dev/nvidia1", "0-31"),
            ("a100", "/dev/nvidia2", "32-63"),
            ("a100", "/dev/nvidia3", "32-63"),
        ]

    def test_mig_is_made_again_after_a_reboot(self, lab):
        started = lab.sh("systemctl show -p InvocationID slurmd", "mig01")
        lab.host("mig01").run("systemctl reboot")
        ask = "systemctl -q is-active slurmd && systemctl show -p InvocationID slurmd"
        eventually(lambda: lab.answer("mig01", ask) not in ("", started))
        assert lab.clustergen("validate").findings == []

    def test_eight_jobs_share_two_cards(self, lab):
        job = lab.submit("user3", "--array=1-9 --gres=shard:1")
        eventually(lambda: sorted(lab.job(job).split()) == ["PENDING", *["RUNNING"] * 8])
        lab.clear_queue()

    def test_the_guaranteed_tier_preempts_the_scavenger(self, lab):
        assert lab.run("user4", "sbatch --wrap true").rc
        guest = lab.start("user4", "-p scavenger --gres=gpu:l40s:2")
        assert lab.output("user1", f"srun --gres=gpu:l40s:1 {SHOW}") == "l40s01 0"
        assert "Restarts=1" in lab.sh(f"scontrol show job {guest}")
        lab.clear_queue()

    def test_the_account_tree_and_its_qos(self, lab):
        rows = lab.sh("sacctmgr -nP show assoc format=Account,ParentName,User,Share").splitlines()
        assert {
            "physics|science||60",
            "astro|physics||70",
            "particles|physics||parent",
            "astro||user2|parent",
        } <= set(rows)
        assert lab.output("user1", "srun -w cpu01 printenv SLURM_JOB_QOS") == "standard"
        assert lab.run("user1", "sbatch --qos=urgent --time=5:00:00 --wrap true").rc
        assert lab.run("user4", "sbatch -p scavenger --qos=urgent --wrap true").rc

    def test_licences_topology_and_the_backup_controller(self, lab):
        assert (
            lab.output("user3", "srun -L matlab:2 -w cpu01 printenv SLURM_TOPOLOGY_ADDR")
            == "core.rack2.cpu01"
        )
        assert lab.run("user3", "sbatch -L matlab:3 --wrap true").rc
        assert lab.sh("scontrol ping").count("is UP") == 2
        assert lab.host("db1").service("slurmdbd").is_running
