import contextlib
import itertools
import json
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import CLUSTERGEN, medians, once, row
from clustergen import hostlist, load, render
from clustergen.lab.access import ssh_command
from tests.support.changes import boot_new_hosts
from tests.support.labs import cli, eventually, lab_in
from tests.support.sites import write_model

PING, CLUSH = "`ansible all -m ping`", "`clush` reading the GPUs"
# What the module slurm_accounts calls.
LOAD_ACCOUNTS = """
import glob, json, sys
sys.path += glob.glob("/usr/local/lib/clustergen/*")
from clustergen.host.slurm import accounts
from clustergen.host.spec.associations import Associations
accounts.converge(Associations.from_json(json.load(open("/tmp/accounts.json"))), False, False)
"""


@contextlib.contextmanager
def lab_of(folder, hosts, change="", ports=0):
    group = {"hosts": f"g[01-{hosts - 1:02d}]", "gpus": {"a100": 8}}
    if ports:
        group["infiniband"] = {"ports": ports, "rate": 400}
    model = write_model(folder / "site", f"nodes: {json.dumps({'gpu': group})}\n{change}")
    with lab_in(folder / "lab", model, "--preinstall", "--max-hosts", hosts) as lab:
        lab.apply()
        cli("render", lab.folder, "-o", folder / "rendered", expect=0)
        yield lab


def ping(folder):
    """With pipelining, 20 forks, and connections that stay open from the run before."""
    return lambda: once(
        sys.executable, "-m", "ansible.cli.adhoc", "all", "-m", "ping", cwd=folder / "rendered"
    )


def clush(folder, hosts):
    """With the same ssh_config and fan-out as clustergen, and like it with new connections."""
    options = ("-S", "-f", 64, "-o", f"-F {folder}/rendered/ssh_config", "-w", hostlist.fold(hosts))
    script = Path(__file__).with_name("read_gpus.py").read_text()
    program = Path(sys.executable).with_name("clush")
    return lambda: once(program, *options, f"python3 -c {shlex.quote(script)}")


def health_check(folder):
    script = """
import glob, os, statistics, subprocess, time
home = glob.glob("/usr/local/lib/clustergen/*-cpython*")[0]
with open("/dev/kmsg", "a") as log:
    for number in range(1000, 121_000):
        log.write(f"6,{number},{number}000,-;nvme nvme0: I/O tag {number} queue 12 timeout, completion polled again\\n")
assert os.path.getsize("/dev/kmsg") > 10e6 and len(os.listdir("/sys/class/infiniband")) == 8
subprocess.run("clustergen-health", check=True, stdout=subprocess.DEVNULL)
for _ in range(90):  # until the controller has the node's report, each check starts another process
    if not os.path.exists("/run/clustergen-snapshot-settled.json"):
        subprocess.run("clustergen-health; sleep 2", shell=True, stdout=subprocess.DEVNULL)
def took(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, cwd=home, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
turns = [(took("clustergen-health"), took("python3", "-c", "import pynvml")) for _ in range(31)]
print(*map(statistics.median, zip(*turns)))
"""
    with lab_of(folder, 2, ports=8) as lab:
        check, imported = map(float, lab.host("g01").check_output("python3 -c %s", script).split())
    what = "one health check of 8 GPUs, 8 ports and a 10 MB kernel log"
    row(what, check, '`python3 -c "import pynvml"`', imported, 3)


def validate(folder):
    with lab_of(folder, 5) as lab:
        *ours, theirs = medians(
            lambda: once(*CLUSTERGEN, "validate", lab.folder),
            lambda: once(*CLUSTERGEN, "status", lab.folder),
            clush(folder, lab.hosts),
            runs=5,
        )
    for command, cost in zip(("validate", "status"), ours, strict=True):
        row(f"`{command}`, 5 hosts", cost.seconds, CLUSH, theirs.seconds, 1.5)


def _applying(lab, change=None):
    def trial():
        if change:
            lab.change(change())
        return once(*CLUSTERGEN, "apply", lab.folder, "--yes")

    return trial


def _loading_accounts(lab):
    """200 accounts with 2,000 users, each time into a database that has none of them."""
    people = {f"a{n}": [f"a{n}u{u}" for u in range(10)] for n in range(200)}
    users = itertools.chain(*people.values())
    lab.change({"accounts": {a: {"shares": 5, "users": names} for a, names in people.items()}})
    texts = {
        "/etc/passwd": "".join(
            f"{u}:x:{10_000 + n}:100::/:/bin/false\n" for n, u in enumerate(users)
        ),
        "/tmp/accounts.json": render(load(lab.folder))["accounts.json"],
        "/tmp/load.py": LOAD_ACCOUNTS,
        "/tmp/dump": "Cluster - 'test'\n"
        + "".join(
            f"Parent - 'root'\nAccount - '{account}':Fairshare=5\nParent - '{account}'\n"
            + "".join(f"User - '{user}':DefaultAccount='{account}'\n" for user in names)
            for account, names in people.items()
        ),
    }
    ssh = ssh_command(lab.folder, "head")
    for path, text in texts.items():
        subprocess.run([*ssh, f"cat >> {path}"], input=text, text=True, check=True)
    lab.sh("mariadb-dump slurm_acct_db > /tmp/empty")

    def afresh(*command):
        def trial():
            lab.sh("systemctl stop slurmctld slurmdbd; mariadb slurm_acct_db < /tmp/empty")
            lab.sh("systemctl reset-failed; systemctl start slurmdbd")
            eventually(lambda: lab.answer("head", "sacctmgr -n show cluster"))
            lab.sh("systemctl start slurmctld")
            eventually(lambda: lab.answer("head", "sinfo -h -o %T") == "idle")
            cost = once(*command)
            assert lab.sh("sacctmgr -nP show user | wc -l") == "2002"  # with root and user1
            return cost

        return trial

    step, whole, theirs = medians(
        afresh(*ssh, "python3 /tmp/load.py"),
        afresh(*CLUSTERGEN, "apply", lab.folder, "--yes"),
        afresh(*ssh, "sacctmgr -i load /tmp/dump"),
        runs=3,
    )
    against = "`sacctmgr load`"
    row("loading 200 accounts with 2,000 users", step.seconds, against, theirs.seconds, 2)
    row("the whole `apply` around that", whole.seconds, against, theirs.seconds, 2)


def apply(folder):
    shares = itertools.count(2)
    with lab_of(folder, 9, "accounts: {a: {users: [user1]}}") as lab:
        same, reshared, rewritten, pinged = medians(
            _applying(lab),
            _applying(lab, lambda: {"accounts": {"a": {"shares": next(shares)}}}),
            _applying(lab, lambda: {"partitions": {"main": {"max_time": f"{next(shares)}h"}}}),
            ping(folder),
            runs=3,
        )
        against = PING
        row("`apply` with no change, 9 hosts", same.seconds, against, pinged.seconds, 0.5)
        row("`apply` of a new slurm.conf, 9 hosts", rewritten.seconds, against, pinged.seconds, 3)
        row("`apply`, a change of shares", reshared.seconds, against, pinged.seconds, 3)
        lab.change("nodes: {gpu: {hosts: 'g[01-09]'}}")
        boot_new_hosts(lab)
        row(
            "`apply`, one more node that has its packages",
            _applying(lab)().seconds,
            against,
            pinged.seconds,
            6,
        )
        _loading_accounts(lab)
