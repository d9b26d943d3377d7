"""Runs on a lab host: starts real daemons on each folder of Slurm's files, and prints their views.

Each folder gets namespaces of its own, with loopback as the only network.
"""

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DBD = "DbdHost=localhost\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\nPidFile=/run/slurmdbd/pid\n"
LOAD_ACCOUNTS = """
import json, sys
from pathlib import Path
from clustergen.host.slurm import account_removal, accounts
from clustergen.host.spec.associations import Associations
# The cases run at once on one host, and each has only its own /etc/slurm.
account_removal.RECORD = Path("/etc/slurm/once-declared.json")
account_removal.LAST_DECLARED = Path("/etc/slurm/last-declared.json")
declared = Associations.from_json(json.load(open("/etc/slurm/accounts.json")))
print(json.dumps(accounts.converge(declared, early=sys.argv[1] == "1", dry_run=False)))
"""


def sh(command, stdin=None):
    done = subprocess.run(
        command, shell=True, input=stdin, capture_output=True, text=True, errors="replace"
    )
    return (
        done.stdout + done.stderr if done.returncode == 0 else f"failed: {done.stdout}{done.stderr}"
    )


def start(name, hostname, ready, patience=60):
    """Whether the daemon came to answer. `ready` is a count of listening ports, and a question."""
    with Path(f"/tmp/{name}.out").open("w") as log:
        command = f"hostname {hostname}; exec {name} -D"
        daemon = subprocess.Popen(["unshare", "-u", "sh", "-c", command], stdout=log, stderr=log)
    deadline = time.monotonic() + patience
    while daemon.poll() is None and time.monotonic() < deadline:
        if len(sh("ss -Hltn").splitlines()) >= ready[0] and not sh(
            f"timeout 5 {ready[1]}"
        ).startswith("failed"):
            return True
        time.sleep(0.05)
    return False


def accounts(early):
    return sh(f"PYTHONPATH=/opt/judge/host_code.zip python3 - {early:d}", LOAD_ACCOUNTS)


def start_database(folder):
    own = Path("/etc/slurm/slurmdbd.conf")
    text = re.sub(
        r"(?im)^(Storage(Host|Port|Loc|User|Pass)\b|Include ).*\n",
        "",
        own.read_text() if own.exists() else DBD,
    )
    own.write_text(f"{text}\nStorageUser=slurm\nStorageLoc=judge_{folder.name}\n")
    sh(f"chown slurm {own}; chmod 600 {own}; mariadb -e 'CREATE DATABASE judge_{folder.name}'")
    return start("slurmdbd", re.search(r"DbdHost=(\S+)", text)[1], (1, "sacctmgr show cluster"))


def judge(folder):
    case, views = json.loads((folder / "case.json").read_text()), {}
    setup = f"ip link set lo up && ip address add 127.0.0.2/8 dev lo && mount --bind {folder} /etc/slurm"
    subprocess.run(setup, shell=True, check=True)
    for path in ("/tmp", "/var/lib/slurm", "/var/log/slurm", "/srv"):
        sh(f"mount --mkdir -t tmpfs tmpfs {path}")
    sh(
        "mount --mkdir --rbind /run /tmp/run; mount -t tmpfs tmpfs /run; mkdir -m 777 /run/slurmctld /run/slurmdbd"
    )
    sh("ln -s /tmp/run/munge /tmp/run/mysqld /run")
    sh("install -d -o slurm /var/lib/slurm/slurmctld /srv/state")
    for address in case["addresses"]:
        sh(f"ip address add {address}/32 dev lo")
    names = ["localhost", *(name for name in case["names"] if name not in case["absent"])]
    Path("/tmp/hosts").write_text(
        "".join(f"127.0.{n // 250}.{n % 250 + 1} {name}\n" for n, name in enumerate(names))
    )
    # On loopback, a backup controller's name would lead the primary to itself.
    sh("cat >> /tmp/hosts", "".join(f"192.0.2.254 {name}\n" for name in case["absent"]))
    sh("mount --bind /tmp/hosts /etc/hosts")
    database = Path("/etc/slurm/accounts.json").exists()
    if database and start_database(folder):
        views["accounts"] = [accounts(early=True)]
    views["started"] = start(
        "slurmctld",
        case["controller"],
        (1 + database, "scontrol show config"),
        case.get("patience", 60),
    )
    if views["started"]:
        if database:
            views["accounts"] += [accounts(early=False), accounts(early=False)]
        views |= {
            what: sh(f"scontrol -a show {what}")
            for what in ("node", "partition", "config", "topology", "lic")
        }
        views |= {name: sh(command) for name, command in case.get("ask", {}).items()}
    views["log"] = sh("cat /tmp/*.out")
    return views


def isolated(folder):
    command = ["unshare", "-mnupf", "--mount-proc", sys.executable, __file__, folder]
    views = subprocess.run(command, capture_output=True, text=True)
    sh("mariadb", f"DROP DATABASE IF EXISTS `judge_{folder.name}`")
    return folder.name, json.loads(views.stdout) if views.stdout else {
        "started": False,
        "log": views.stderr,
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(judge(Path(sys.argv[1]))), flush=True)
        os._exit(0)
    sh(
        "test -e /etc/munge/munge.key || runuser -u munge mungekey; systemctl reset-failed; systemctl start munge mariadb"
    )
    sh("""mariadb -e "CREATE USER IF NOT EXISTS slurm@localhost IDENTIFIED VIA unix_socket;
        GRANT ALL ON *.* TO slurm@localhost; SET GLOBAL innodb_lock_wait_timeout=900;
        SET GLOBAL innodb_snapshot_isolation=OFF" """)
    with ThreadPoolExecutor(10) as pool:
        print(json.dumps(dict(pool.map(isolated, sorted(Path("/opt/judge/cases").iterdir())))))
