"""The roles in a site's own playbook, from the built collection, with no cluster.yaml.

The tests build on each other.
"""

import re
from importlib.metadata import version

import pytest
import yaml

from tests.support.labs import eventually, lab_for
from tests.support.sites import ROOT, run_ansible, write_model

OTHER_ROLES = """
- hosts: controller:nodes
  gather_facts: false
  vars:
    slurm_config_services:
      cluster: small
      state_dir: /var/lib/slurm/slurmctld
      spool_dir: /var/lib/slurm/slurmd
      database: slurm_acct_db
      backup_dir: /var/backups/clustergen
      metrics_dir: /var/lib/prometheus/node-exporter
    lmod_modules: {tool/1: {env: {TOOL: one}}}
  roles: [preflight, slurm_config, lmod, slurm_logs, node_exporter]
- hosts: controller
  gather_facts: false
  roles: [slurm_backup, slurm_watch, prometheus]
- hosts: nodes
  gather_facts: false
  vars:
    validate_declaration: {cards: [{minor: 0, product: A100}]}
  roles: [nvidia_driver, node_login, gpu_sampler, validate]
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("own")
    for arguments in (
        ("build", ROOT, "--output-path", site),
        (
            "install",
            "--offline",
            "-p",
            "collections",
            f"clustergen-slurm-{version('clustergen')}.tar.gz",
        ),
    ):
        done = run_ansible(site, "galaxy", "collection", *arguments)
        assert done.returncode == 0, done.stderr
    plays = yaml.safe_load((ROOT / "docs/own-playbook.yml").read_text())
    files = plays[0]["vars"]["slurm_config_files"]  # with a GPU, for the sampler's role
    conf = files["/etc/slurm/slurm.conf"].replace("CPUs=1", "CPUs=1 Gres=gpu:1")
    files["/etc/slurm/slurm.conf"] = f"GresTypes=gpu\n{conf}"
    files["/etc/slurm/gres.conf"] = "Name=gpu File=/dev/nvidia0\n"
    (site / "own-playbook.yml").write_text(yaml.safe_dump(plays, width=1000))
    model = write_model(
        tmp_path_factory.mktemp("site"), "nodes: {gpu: {hosts: g1, gpus: {a100: 1}}}"
    )
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        connection = {
            "ansible_ssh_common_args": f"-F {lab.folder}/ssh_config",
            "ansible_control_path": f"{lab.folder}/own-%%n",
            "ansible_user": "root",
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }
        inventory = {
            group: {"hosts": {host: {"address": str(lab.address(host)), **connection}}}
            for group, host in (("controller", "head"), ("nodes", "g1"))
        }
        (site / "hosts.yml").write_text(yaml.safe_dump(inventory))
        lab.site = site
        yield lab


def play(lab, name="own-playbook.yml", *options):
    """What Ansible printed, and the tasks that changed something."""
    done = run_ansible(lab.site, "playbook", "-i", "hosts.yml", name, *options)
    assert done.returncode == 0, done.stdout[-2500:] + done.stderr[-1000:]
    tasks = re.split(r"(?m)^TASK \[", done.stdout)[1:]
    return done.stdout, [task.partition("]")[0] for task in tasks if "\nchanged: " in task]


def test_the_playbook_stands_up_a_cluster_that_runs_a_job(lab):
    play(lab)
    assert lab.output("ann", "srun hostname") == "g1"
    assert eventually(lambda: lab.sh("sacct -aXnP -o User,Account")) == "ann|vision"


def test_a_second_run_changes_nothing(lab):
    assert play(lab)[1] == []


def test_check_and_diff_show_files_that_were_edited_by_hand_and_leave_them(lab):
    paths = ("/etc/slurm/slurm.conf", "/etc/systemd/system/slurmd.service.d/clustergen.conf")
    for number, path in enumerate(paths):
        lab.sh(f"echo '# by hand {number}' >> {path}", "g1")
    shown, _ = play(lab, "own-playbook.yml", "--check", "--diff")
    for number, path in enumerate(paths):
        assert f"--- before: {path}" in shown and f"\n-# by hand {number}\n" in shown
        assert lab.host("g1").file(path).contains("by hand")


@pytest.mark.slow
def test_the_other_roles_work_there_too(lab):
    play(lab)  # for when this test runs alone
    plays = yaml.safe_load(OTHER_ROLES)
    for one in plays:
        one["roles"] = [f"clustergen.slurm.{role}" for role in one["roles"]]
    (lab.site / "more.yml").write_text(yaml.safe_dump(plays))
    play(lab, "more.yml")
    assert play(lab, "more.yml")[1] == []
    lab.sh("systemctl start clustergen-backup")
    assert len(lab.sh("ls /var/backups/clustergen").split()) == 2
    assert lab.output("ann", "bash -lc 'module load tool; echo $TOOL'") == "one"
    eventually(
        lambda: "clustergen_gpu_" in lab.answer("g1", "cat /var/lib/prometheus/node-exporter/*")
    )
