"""A restore onto a new controller, on the releases that test_production.py does not run."""

import pytest

from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

pytestmark = [pytest.mark.slow, pytest.mark.debian]
MODEL = "{nodes: {gpu: {hosts: g1}}, accounts: {vision: {users: [user1]}}}"
LOGGED = "echo $SLURM_JOB_ID >> ~/starts"


@pytest.mark.parametrize("release", ["22.05", "26.05"])
def test_no_job_of_the_backup_runs_a_second_time(release, tmp_path, tmp_path_factory):
    model = write_model(tmp_path / "site", MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall", "--slurm-version", release) as lab:
        lab.apply()
        stays = lab.start("user1", "-c1 --gres=gpu:1")
        ends = lab.start("user1", "-c1", f"{LOGGED}; until [ -e ~/go ]; do sleep 0.2; done")
        runs = lab.submit("user1", f"-c1 -d afterany:{ends}", LOGGED)
        lab.clustergen("backup", "-o", tmp_path / "fetched")
        lab.sh("touch /home/user1/go")
        eventually(lambda: lab.sh("squeue -h -o %i") == stays)
        cli("lab", "wipe", lab.folder, "head", expect=0)
        outcome = lab.clustergen("restore", "--yes", "--from", tmp_path / "fetched")
        assert lab.job(runs, "%T %r") == "PENDING JobHeldUser"
        assert outcome.only("jobs-held")["message"].endswith(f": {runs}")
        eventually(lambda: lab.job(ends) == "CANCELLED")
        assert lab.job(stays) == "RUNNING"
        assert lab.sh("cat /home/user1/starts").split() == [ends, runs]
        lab.output("user1", f"scontrol release {runs}")
        eventually(lambda: lab.job(runs) == "COMPLETED")
        assert lab.clustergen("plan").json["steps"] == []
