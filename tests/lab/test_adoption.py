"""A cluster that was set up by hand, with a job running, is imported and applied."""

import os
import shlex

import yaml

from clustergen.lab.access import ssh_command
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

FILES = {
    "slurm.conf": """\
ClusterName=Old
SlurmctldHost=head
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld/slurmctld.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=head
AccountingStorageEnforce=associations
AccountingStorageTRES=gres/gpu
Include nodes.conf
PartitionName=old Nodes=ALL Default=YES MaxTime=INFINITE State=UP
""",
    "nodes.conf": "NodeName=g1 CPUs=32 Boards=1 SocketsPerBoard=2 CoresPerSocket=8 \\\n ThreadsPerCore=2 RealMemory=60000 Gres=gpu:A100:4\n",
    "gres.conf": "Name=gpu Type=A100 File=/dev/nvidia[0-3]\n",
    "cgroup.conf": "ConstrainDevices=yes\n",
    "slurmdbd.conf": "DbdHost=head\nSlurmUser=slurm\nPidFile=/run/slurmdbd/slurmdbd.pid\nStorageType=accounting_storage/mysql\nStorageUser=slurm\nStoragePass=hunter2\nStorageLoc=mine\n",
}
DATABASE = "CREATE DATABASE mine; GRANT ALL ON mine.* TO slurm@localhost IDENTIFIED BY 'hunter2'"
ACCOUNTS = "add cluster old\nadd account lab fairshare=7 MaxJobs=9 GrpTRES=billing=500\nadd user user1 account=lab\nadd user user2 account=lab\n"


def set_up_by_hand(lab):
    addresses = yaml.safe_load(lab.model.read_text())["addresses"]
    for host in lab.hosts:
        for name, text in FILES.items():
            lab.host(host).check_output("printf %%s %s > /etc/slurm/%s", text, name)
        lab.sh(
            f"printf '127.0.0.1 localhost\\n{addresses['head']} head\\n{addresses['g1']} g1\\n' > /etc/hosts",
            host,
        )
        lab.sh(
            "seq 100 | install -o munge -m 600 /dev/stdin /etc/munge/munge.key; systemctl enable --now munge",
            host,
        )
    lab.sh(
        f'systemctl start mariadb; mariadb -e "{DATABASE}"; chown slurm /etc/slurm/slurmdbd.conf; chmod 600 /etc/slurm/slurmdbd.conf'
    )
    lab.sh("systemctl enable --now slurmdbd")
    eventually(lambda: lab.head.run("sacctmgr show cluster").rc == 0)
    lab.head.check_output("printf %s | sacctmgr -i", ACCOUNTS)
    lab.sh("systemctl enable --now slurmctld")
    lab.sh("systemctl enable --now slurmd", "g1")


def test_the_job_the_key_the_database_and_its_history_survive(tmp_path, tmp_path_factory):
    bare = write_model(
        tmp_path / "bare", "{nodes: {gpu: {hosts: g1}}, accounts: {a: {users: [user1, user2]}}}"
    )
    with lab_for(bare, tmp_path_factory, "--preinstall") as lab:
        set_up_by_hand(lab)
        lab.output("user1", "srun -J history --gres=gpu:A100:1 true")
        job = lab.start("user2", "--mem=1G --gres=gpu:A100:2")
        kept = "sha256sum /etc/munge/munge.key; sacctmgr -nP show assoc format=ID,Account,User,Share,MaxJobs,GrpTRES; scontrol show partition"
        before, process = lab.sh(kept), lab.sh("pgrep -u user2 -x sleep", "g1")
        for name, text in FILES.items():
            (tmp_path / name).write_text(text)
        (tmp_path / "dump").write_text(
            lab.sh("cd /tmp; sacctmgr dump old file=dump >/dev/null; cat dump")
        )
        seen = cli(
            "validate",
            tmp_path / "slurm.conf",
            "--ssh-config",
            lab.folder / "ssh_config",
            "--json",
            expect=0,
        )
        assert (seen.findings, seen.json["nodes"]) == ([], ["g1"])

        cli(
            "import",
            tmp_path / "slurm.conf",
            "--accounts",
            tmp_path / "dump",
            "-o",
            lab.model,
            "--force",
            expect=0,
        )
        (tmp_path / "sacctmgr").write_text(
            f'#!/bin/sh\nexec {shlex.join(ssh_command(lab.folder, "head"))} sacctmgr "$@"'
        )
        (tmp_path / "sacctmgr").chmod(0o755)
        there = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        cli(
            "import",
            tmp_path / "slurm.conf",
            "--live-accounts",
            "-o",
            tmp_path / "live.yaml",
            env=there,
            expect=0,
        )
        assert (tmp_path / "live.yaml").read_text() == lab.model.read_text()
        lab.change("ssh: {user: root, config: ssh_config}")
        outcome = lab.apply()

        assert outcome.findings == [] and "hunter2" not in lab.model.read_text() + outcome.out
        assert not [
            step for step in outcome.json["steps"] if step["action"] in ("drain", "accounts")
        ]
        assert (lab.job(job), lab.sh("pgrep -u user2 -x sleep", "g1")) == ("RUNNING", process)
        assert lab.sh(kept) == before
        assert lab.sh("sacct -aXnP --name=history -o User,State") == "user1|COMPLETED"
        assert (
            lab.output("user1", "srun --mem=1G --gres=gpu:A100:2 printenv SLURM_STEP_GPUS") == "2,3"
        )
        assert lab.apply().json["changes"] == []
