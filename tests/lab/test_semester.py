"""A semester's policy on lab hosts: why jobs wait, budgets, priorities and idle GPUs."""

import json

import pytest

from clustergen.model.loader import open_site
from tests.support import waiting
from tests.support.labs import cli, eventually, lab_for
from tests.support.repositories import upload
from tests.support.sites import ROOT, write_model

pytestmark = pytest.mark.slow
MORE = """
controllers: [head, head2]
slurm: {state_dir: /home/state}
monitoring: {sampler: true, interval: 1s, idle_after: 5s}
idle_jobs: {warn_after: 10s, cancel_after: 20s, dry_run: true, exempt_qos: single}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    model = write_model(site, MORE, write_model(site, waiting.MODEL).read_text())
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.apply()
        yield lab


@pytest.fixture(autouse=True)
def empty_queue(lab):
    yield
    lab.clear_queue()


def test_each_cause_of_waiting_is_named_and_the_advice_starts_the_job(lab):
    names = ("inside.py", "small_cluster.py", "scenarios/waiting.py")
    files = {name.rpartition("/")[2]: ROOT / "tests/differential" / name for name in names}
    upload(lab, "head", files, "/srv")
    code = "import json, waiting; print(json.dumps(waiting.play()))"
    answers = lab.sh(f"cd /srv; PYTHONPATH=$(echo /usr/local/lib/clustergen/*) python3 -c '{code}'")
    waiting.assert_each_is_named_and_starts(json.loads(answers), open_site(lab.folder))


def test_the_admin_also_sees_the_place_in_the_model(lab):
    first = lab.start("user1", "-q single")
    second = lab.submit("user1", "-q single")
    shown = cli("why", second, "--cluster", lab.folder, expect=0).out
    assert "(qos.single.per_user.jobs)" in shown and f"wait until job {first} ends" in shown
    assert cli("why", 99999, "--cluster", lab.folder, "--json", expect=2).codes == {"unknown-job"}


def test_a_user_sees_no_more_than_slurm_shows_her(lab):
    with lab.changed("slurm: {conf: {PrivateData: 'jobs,usage,users'}}"):
        lab.apply("--accept-access-loss")
        theirs = lab.start("user2", "--gres=gpu:4")
        mine = lab.submit("user1", "--gres=gpu:1")
        shown = lab.output("user1", f"clustergen-why {mine}; clustergen-why")
        assert "It needs 1 GPU" in shown and "user2" not in shown
        for subject in (theirs, "user2"):
            assert lab.run("user1", f"clustergen-why {subject}").rc == 2
    lab.apply("--accept-access-loss")


def test_the_plan_shows_the_order_that_the_queue_then_has(lab):
    lab.start("user2", "--exclusive")
    jobs = [lab.submit("user1", "-A right"), lab.submit("user2", "-A left")]
    with lab.changed("accounts: {right: {shares: 0}}"):
        shown = lab.clustergen("plan").json["priorities"]
        assert [job["job"] for job in shown["jobs"]] == jobs[::-1]
        lab.apply()
        lab.sh("scontrol reconfigure")  # which works out the priorities at once
        expected = [f"{job['job']} {job['priority_after']}" for job in shown["jobs"]]
        eventually(lambda: lab.sh("sprio -h -S -y -o '%i %Y'").splitlines() == expected)
    lab.apply()


def test_an_idle_job_is_warned_and_then_cancelled_and_no_other_is(lab):
    def log():
        return lab.sh("journalctl -o cat -u clustergen-idle-jobs")

    without_a_gpu, idle = lab.start("user1", ""), lab.start("user1", "--gres=gpu:1 -c2")
    others = [
        lab.start("user1", "--gres=gpu:1 -c2", "gpu-load 3000"),
        lab.start("user1", "--gres=gpu:1 -q single"),
    ]
    others += [lab.start("user1", "--gres=gpu:1 --comment=idle-grace=1h"), without_a_gpu]
    eventually(
        lambda: (
            f"job {idle} have been idle" in log().partition("so the job")[0]
            and "so the job" in log()
        )
    )
    assert lab.job(idle) == "RUNNING"
    listed = {one["job"] for one in lab.clustergen("status").json["idle"]}
    assert listed == {idle, *others[1:3]}
    lab.change("idle_jobs: {dry_run: false}")
    lab.apply()
    eventually(lambda: lab.job(idle) == "CANCELLED")
    assert "If they stay idle" in lab.output("user1", f"cat slurm-{idle}.out")

    unknown = lab.start("user1", "--gres=gpu:1")
    eventually(lambda: f"job {unknown} have been idle" in log())
    with lab.meddled(
        "g1", "systemctl stop clustergen-sampler", "systemctl start clustergen-sampler"
    ):
        lab.sh("sleep 20")
        assert [lab.job(job) for job in (unknown, *others)] == ["RUNNING"] * 5


def used(lab):
    (row,) = lab.clustergen("report", "--table", "budgets").json["budgets"]
    return row["used_gpu_hours"]


def fits(lab, minutes, on="head"):
    command = f"salloc --no-shell --immediate=3 -A course --gres=gpu:1 -t {minutes} && scancel --me"
    return lab.run("user1", command, on).rc == 0


def test_a_budget_survives_a_failover_and_a_restore(lab):
    job = lab.start("user1", "-A course --gres=gpu:4 -t 5", "gpu-load 25")
    eventually(lambda: lab.sh(f"sacct -XnP -j {job} -o State") == "COMPLETED")
    lab.sh("systemctl start clustergen-terms")
    before = used(lab)
    left = int(90 - before * 60)
    assert left < 89 and fits(lab, left - 1) and not fits(lab, left + 1)

    lab.sh("systemctl stop slurmctld; scontrol takeover || true")
    eventually(lambda: lab.run("user1", "squeue", "head2").rc == 0, 120)
    lab.sh("systemctl start clustergen-terms", "head2")
    assert fits(lab, left - 2, "head2") and not fits(lab, left + 1, "head2")
    lab.sh("systemctl start slurmctld")
    eventually(lambda: not lab.sh("squeue -h"))

    lab.clustergen("backup")
    lab.clustergen("restore", "--yes", "--accept-job-loss")
    assert used(lab) >= before and fits(lab, left - 2) and not fits(lab, left + 1)
    assert lab.clustergen("plan").json["steps"] == []


def test_without_the_policy_its_timer_its_service_and_its_limits_go(lab):
    lab.change("{idle_jobs: DROP, accounts: {course: {budget: DROP}}}")
    lab.apply()
    units = lab.sh("systemctl list-units --no-legend 'clustergen-*'")
    assert "terms" not in units and "idle" not in units and fits(lab, 600)
    assert lab.clustergen("plan").json["steps"] == []
