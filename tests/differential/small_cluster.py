"""A running cluster in the namespaces of inside.py, on a clock that a scenario can step forward.

Scenarios import this module there. Slurm's files are in /etc/slurm.
"""

import contextlib
import json
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

from inside import sh, without_cgroups

from clustergen.host.slurm import accounts
from clustergen.host.spec.associations import Associations
from clustergen.host.system import host_code

CONF = Path("/etc/slurm/slurm.conf")
STATE = Path("/var/lib/slurm/slurmctld")
_daemons = {}


def until(question, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        logs = "tail -n 8 /tmp/*.out; squeue; sinfo -R"
        assert time.monotonic() < deadline, sh(f"timeout 9 sh -c '{logs}'", check=False)
        time.sleep(0.03)
    return answer


def works(command):
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def step_to(moment):
    with Path("/run/clock").open("r+b", buffering=0) as clock:
        (ahead,) = struct.unpack("l", clock.read())
        clock.seek(0)
        clock.write(struct.pack("l", ahead + int(moment) - int(time.time())))


def next_calculation(moment):
    """Waits until slurmctld has worked out use and priorities since then, and says when it did."""
    path = STATE / "priority_last_decay_ran"

    def last():
        with contextlib.suppress(FileNotFoundError):
            return struct.unpack(">Q", path.read_bytes()[:8])[0]

    until(lambda: (last() or 0) >= int(moment))
    return until(last)


def start(name, *arguments):
    with Path(f"/tmp/{name}.out").open("w") as log:
        user = None if name == "slurmd" else "slurm"
        command = [name, "-D", *arguments]
        _daemons[name] = subprocess.Popen(
            command, stdout=log, stderr=log, user=user, group=user, cwd="/tmp"
        )


def stop(daemon, how=signal.SIGTERM):
    process = _daemons.pop(daemon)
    process.send_signal(how)
    process.wait()


def start_slurmctld(*arguments):
    start("slurmctld", *arguments)
    until(lambda: re.search("Running as primary", Path("/tmp/slurmctld.out").read_text()))
    until(lambda: works("timeout 5 scontrol show config"))


def converge(name="accounts.json", early=False, **options):
    declared = Associations.from_json(json.loads(Path("/etc/slurm", name).read_text()))
    return accounts.converge(declared, early, False, accounts.Options(**options))["changes"]


def as_user(user, command):
    return f"setpriv --reuid={user} --regid={user} --init-groups {command}"


def stand_up(users, node=None):
    """Only `node` gets a slurmd."""
    for user in users:
        sh(f"id {user} || useradd {user}")
    CONF.write_text(without_cgroups(CONF.read_text()))
    sh(
        f"rm -rf /var/lib/slurm /var/lib/clustergen; install -d -o slurm {STATE} /run/slurmdbd;"
        "chown slurm /etc/slurm/slurmdbd.conf; chmod 600 /etc/slurm/slurmdbd.conf;"
        "install -D /etc/slurm/site.json /etc/clustergen/site.json;"
        "mariadb -e 'DROP DATABASE IF EXISTS slurm_acct_db; CREATE DATABASE slurm_acct_db'"
    )
    start("slurmdbd")
    until(lambda: works("sacctmgr show cluster"))
    converge(early=True)
    start_slurmctld()
    converge()
    if node:
        sh(f"mkdir -p /var/lib/slurm/{node}")
        start("slurmd", "-N", node)
        until(lambda: "idle\n" in sh(f"sinfo -hn {node} -o %T"))


def install_host_code():
    host_code.install("digest", Path("/opt/host_code.zip").read_bytes(), dry_run=False)


def run(scenario):
    """Prints what the scenario returns, for the test."""
    try:
        print(json.dumps(scenario()))
    finally:
        for daemon in list(_daemons):
            stop(daemon, how=signal.SIGKILL)
