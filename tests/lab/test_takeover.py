"""inventories/full-service, as the last release set it up, is taken over with a job running.

The tests build on each other.
"""

import os
import pty
import subprocess
import sys

import pytest

from tests.support.changes import steps
from tests.support.labs import cli, eventually, lab_for
from tests.support.releases import RELEASED, check_out
from tests.support.sites import INVENTORIES

MORE = """
slurm: {conf: {SlurmctldTimeout: 15}}
backup: {encrypt_to: DROP}
modules: {tool/1: {env: {TOOL: one}}}
monitoring: {interval: 1s}
"""
# MariaDB and slurmdbd restart for their new settings.
DAEMONS = {"head": "slurmctld", "gpu1": "slurmd"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    released = tmp_path_factory.mktemp("released")
    if not check_out(RELEASED, released):
        pytest.skip(f"this checkout's history lacks {RELEASED}")
    with lab_for(INVENTORIES / "full-service", tmp_path_factory, "--preinstall") as lab:
        lab.change(MORE)
        for shares in (60, 70):
            lab.change({"accounts": {"research": {"shares": shares}}})
            cli("apply", lab.folder, "--yes", cwd=released, expect=0)
        lab.running = lab.start(
            "user1", "-w gpu1 --gres=gpu:2", "echo start >> ~/starts; sleep 3000"
        )
        lab.output("user1", "srun -J early true; sleep 6")
        made = cli("backup", lab.folder, "--json", cwd=released, expect=0).json["backups"]
        lab.backed_up_at = made[0]["path"].rpartition("-")[2].partition(".")[0]
        yield lab


@pytest.fixture(autouse=True)
def the_job_runs_on(lab):
    yield
    assert lab.job(lab.running) == "RUNNING" and lab.sh("cat /home/user1/starts") == "start"


def processes(lab):
    show = "systemctl show --property=Id,InvocationID"
    return [lab.sh(f"{show} {units}", host) for host, units in DAEMONS.items()]


def test_the_first_plan_shows_each_protection_and_they_need_consent(lab):
    def user_reaches_the_controller():
        return cli("lab", "ssh", lab.folder, "head", "--user", "user1", "--", "true").status == 0

    assert user_reaches_the_controller()
    before, refused = processes(lab), lab.apply(expect=1)
    assert refused.codes == {"access-at-risk"} and refused.json["changes"] == []
    said = " ".join(finding["message"] for finding in refused.findings)
    for field in ("PrivateData", "directory.login", "prometheus_listen", "scrapers", "needs_job"):
        assert field in said
    assert lab.apply("--accept-access-loss").findings == []
    assert processes(lab) == before and lab.clustergen("plan").json["steps"] == []
    assert not user_reaches_the_controller()


def test_the_releases_backup_restores(lab):
    lab.sh("sacctmgr -i add account mistake")
    restore = ("restore", "--yes", "--accept-job-loss", "--at", lab.backed_up_at)
    assert lab.clustergen(*restore).findings == []
    assert "mistake" not in lab.sh("sacctmgr -nP show account")
    assert lab.sh("sacct -aXnP --name=early -o State") == "COMPLETED"
    assert lab.clustergen("plan").json["steps"] == []


def test_the_installed_units_run_on_the_new_code(lab):
    lab.sh("systemctl start clustergen-backup; systemctl is-active clustergen-watch")
    lab.sh("clustergen-health; systemctl restart slurmd", "gpu2")
    job = lab.submit("user1", "-w gpu2 --gres=gpu:1", "gpu-load 3")
    eventually(lambda: "clustergen1:" in lab.sh(f"sacct -XnP -j {job} -o SystemComment"))


def test_rollback_goes_to_a_model_that_the_release_recorded(lab):
    assert "account research: shares 70 -> 60" in steps(lab.clustergen("rollback", "--yes"))
    assert lab.sh("sacctmgr -nP show assoc account=research user= format=share") == "60"
    lab.change({"accounts": {"research": {"shares": 60}}})


def test_plan_diff_shows_the_roles_own_files_and_hides_secrets(lab):
    unit, conf = "/etc/systemd/system/slurmd.service.d/clustergen.conf", "/etc/slurm/slurmdbd.conf"
    change = (
        "{modules: {tool/1: {env: {TOOL: two}}}, node_login: {admins: [ann]}, backup: {every: 2h}}"
    )
    with (
        lab.changed(change),
        lab.meddled("gpu1", f"echo '# mine' >> {unit}", f"sed -i '$d' {unit}"),
        lab.meddled("head", f"echo StoragePass=hush >> {conf}", f"sed -i '$d' {conf}"),
    ):
        diff = lab.clustergen("plan", "--diff").json["diff"]
    assert f"--- {unit} (on gpu1)" in diff and "tool/1.lua (on " in diff
    lines = set(diff.splitlines())
    assert {
        "-# mine",
        '+setenv("TOOL", "two")',
        "+OnUnitActiveSec=7200",
        "-StoragePass=(hidden)",
    } <= lines
    assert "quiet user = ann" in diff and "hush" not in diff


def test_a_failed_change_brings_back_slurmdbd_conf_and_the_hosts_addresses(lab):
    files = "cat /etc/slurm/slurmdbd.conf /etc/slurm/slurm.conf /etc/hosts"
    before, folder = lab.sh(files), "/etc/systemd/system/slurmdbd.service.d"
    trap = f"printf '[Service]\\nExecStartPre=sh -c \"! grep -i CommitDelay /etc/slurm/slurmdbd.conf\"\\n' > {folder}/trap.conf"
    change = (
        "{hostnames: {gpu1: gpu1}, slurm: {conf: {KillWait: 9}, slurmdbd_conf: {CommitDelay: 7}}}"
    )
    with lab.changed(change), lab.meddled("head", trap, f"rm {folder}/trap.conf"):
        assert lab.apply(expect=1).codes == {"daemon-down", "reverted"}
    assert (
        lab.sh(files) == before
        and lab.sh("sacctmgr -nP show cluster format=cluster") == "full-service"
    )
    assert lab.clustergen("plan").json["steps"] == []


def test_a_terminal_gets_a_progress_bar_and_a_log_clean_lines(lab):
    lab.change("modules: {tool/1: {env: {TOOL: two}}}")
    lines = lab.apply().err.splitlines()
    assert any(line.startswith("Install the environment modules (controller") for line in lines)
    assert "  Write the module files: changed on gpu[1-2],head,login1" in lines
    assert "\x1b" not in "".join(lines)

    lab.change("modules: {tool/1: {env: {TOOL: three}}}")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "clustergen", "apply", lab.folder, "--yes"]
    with subprocess.Popen(
        command, stderr=terminal, env={**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    ) as process:
        os.close(terminal)
        shown = subprocess.run(["cat"], stdin=screen, capture_output=True, text=True).stdout
    os.close(screen)
    assert process.returncode == 0 and "/4" in shown and "Write the module files: changed" in shown
