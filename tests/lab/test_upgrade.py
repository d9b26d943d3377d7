"""From 24.11 to 26.05, by giving Debian 13's hosts the repository of Debian testing."""

import pytest

from clustergen.lab.package_cache import over_http
from clustergen.sysroot.mirror import mirror_of
from tests.support.changes import steps
from tests.support.labs import eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow
MODEL = "{nodes: {gpu: {hosts: g1}}, accounts: {a: {users: [user1]}}, monitoring: {sampler: true, interval: 1s}}"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.apply()
        yield lab


def test_the_upgrade_keeps_a_pending_job_and_the_history(lab):
    lab.output("user1", "srun -J before --gres=gpu:2 true")
    running = lab.start("user1", "--gres=gpu:4", "until test -e ~/go; do sleep 0.2; done")
    pending = lab.submit("user1", "--gres=gpu:1", "gpu-load 4; sinfo --version > ~/version")
    testing = {"url": over_http(mirror_of("Debian")), "suite": "forky"}
    lab.change({"slurm": {"version": "26.05"}, "packages": {"repositories": {"testing": testing}}})
    refusal = lab.apply(expect=1)
    assert refusal.codes == {"jobs-at-risk", "access-at-risk"}  # squeue hides others' jobs
    assert steps(refusal)["head,g1: Slurm 24.11 -> 26.05"]["jobs"] == [running]
    assert not lab.head.file("/etc/apt/sources.list.d/clustergen.sources").exists

    lab.sh(
        "systemd-run sh -c 'until sinfo -h -o %T | grep -q drain; do sleep 1; done; touch /home/user1/go'"
    )
    lab.sh("apt-mark hold slurmd", "g1")  # as a site does against unattended upgrades
    outcome = lab.apply("--drain", "--accept-access-loss")
    assert outcome.findings == [] and "slurmd" in lab.sh("apt-mark showhold", "g1").split()
    plays = [line.partition(" (")[0] for line in outcome.err.splitlines()]
    order = (
        "Back up before the upgrade",
        "Upgrade Slurm on the database host",
        "Start slurmdbd",
        "Start slurmctld",
        "Upgrade Slurm on the compute nodes",
        "Start the compute nodes",
    )
    assert [play for play in plays if play in order] == list(order)
    eventually(lambda: lab.job(pending) == "COMPLETED")
    assert "26.05" in lab.sh("cat /home/user1/version") and "26.05" in lab.sh(
        "scontrol show node g1"
    )
    records = lab.sh("sacct -aXnP -S now-1day -o JobName,State,AllocTRES").splitlines()
    assert records[0].startswith("before|COMPLETED") and "gres/gpu:a100=2" in records[0]
    assert [record.split("|")[1] for record in records[1:]] == ["COMPLETED"] * 2
    labels = [backup["label"] for backup in lab.clustergen("restore", "--list").json["backups"]]
    assert labels == ["before-upgrade"] * 2
    assert lab.clustergen("plan").json["steps"] == []


def test_the_sampler_knows_the_new_releases_jobs(lab):
    job = lab.submit("user1", "--gres=gpu:1", "gpu-load 4")
    eventually(lambda: "clustergen1:" in lab.sh(f"sacct -XnP -j {job} -o SystemComment"))
    jobs = {row["job"]: row for row in lab.clustergen("report").json["jobs"]}
    assert jobs[job]["utilization"] > 0.5


def test_a_downgrade_is_refused(lab):
    with lab.changed("slurm: {version: '24.11'}"):
        assert "slurm-downgrade" in lab.apply("--accept-job-loss", expect=1).codes
