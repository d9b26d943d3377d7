"""Starts real Slurm daemons on one set of files after another, and says whether they ran.

It runs as the first process of namespaces of its own, where loopback is the only network, on an
overlay of a lab image. Each line of stdin is a request, and each line of stdout the answer.
"""

import base64
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

SHARED_DBD = (
    "DbdHost=head\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\nStorageUser=slurm\n"
    "PidFile=/tmp/shared.pid\nLogFile=/tmp/shared.log\n"
)
READY = {
    "slurmctld": "Running as primary controller",
    "slurmd": "slurmd started on",
    "slurmdbd": r"slurmdbd version \S+ started",
}
AS_SLURM = "--reuid=slurm --regid=slurm --init-groups"
OF_THIS_PLACE = "state (save )?file|pmix|hwloc_topo|Domain socket|MailProg|not recommended|cgroup.*(mount|tasks)"
WORKING = ("/var/spool", "/srv", "/var/log/slurm", "/run/slurm", "/run/slurmctld")


def sh(command, check=True):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")
    assert not (check and done.returncode), (command, done.stderr)
    return done.stdout + done.stderr


def enter(image, scratch):
    sh(
        f"set -e; mount -t tmpfs tmpfs {scratch}; cd {scratch}; mkdir upper work root; "
        f"mount -t overlay -o lowerdir={image},upperdir=upper,workdir=work overlay root; "
        "mount -t proc proc root/proc; mount -t sysfs -o ro sysfs root/sys; "
        "mount -t tmpfs tmpfs root/dev; mkdir -m 1777 root/dev/shm; hostname head"
    )
    shutil.copy(__file__, f"{scratch}/root/opt/inside.py")
    os.chroot(f"{scratch}/root")
    os.chdir("/")
    os.execve("/usr/bin/python3", ["python3", "/opt/inside.py"], {"PATH": "/usr/sbin:/usr/bin"})


def set_up():
    os.umask(0)
    devices = {"null": 3, "zero": 5, "random": 8, "urandom": 9}
    for name, minor in (devices | {f"nvidia{n}": 3 for n in range(16)}).items():
        os.mknod(f"/dev/{name}", stat.S_IFCHR | 0o666, os.makedev(1, minor))
    os.umask(0o22)
    # With 127.0.0.1 alone, glibc resolves no name.
    sh("ip link set lo up && ip address add 127.0.0.2/8 dev lo")
    Path("/etc/nsswitch.conf").write_text("hosts: files dns\npasswd: files\ngroup: files\n")
    Path("/etc/resolv.conf").unlink(missing_ok=True)
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    threading.Thread(target=resolve_every_name, daemon=True).start()
    name_hosts([])
    sh("install -d -o munge /run/munge; runuser -u munge mungekey; runuser -u munge munged")


def resolve_every_name():
    """slurmctld stalls on a name that does not resolve."""
    record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton("127.1.0.1")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 53))
        while True:
            query, client = server.recvfrom(512)
            wants_ipv4 = query.endswith(b"\0\1\0\1")
            header = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_ipv4, 0, 0, 0, 0])
            server.sendto(header + query[12:] + record * wants_ipv4, client)


def name_hosts(names):
    hosts = dict.fromkeys(["localhost", "head", *names])
    Path("/etc/hosts").write_text(
        "".join(
            f"127.0.{n // 250}.{n % 250 + 1} {name}\n"
            for n, name in enumerate(hosts)
            if name != "spare"
        )
        # On loopback, the name of a backup controller would lead the primary to itself.
        + "192.0.2.254 spare\n"
    )


def wait_for(command):
    deadline = time.monotonic() + 40
    while subprocess.run(command, shell=True, capture_output=True).returncode:
        assert time.monotonic() < deadline, sh(f"{command}; cat /tmp/shared.out", check=False)
        time.sleep(0.2)


def start_mariadb():
    sh("install -d -o mysql /run/mysqld; setsid mariadbd --user=mysql >/dev/null 2>&1 &")
    wait_for("mariadb-admin ping")
    sh('mariadb -e "GRANT ALL ON *.* TO slurm@localhost IDENTIFIED VIA unix_socket"')


def start_database():
    """One slurmdbd serves every request. It knows the cluster `site` and the QOS `high`."""
    start_mariadb()
    sh("mariadb-admin create slurm_acct_db")
    Path("/opt/shared").mkdir()
    Path("/opt/shared/slurmdbd.conf").write_text(SHARED_DBD)
    Path("/opt/shared/slurm.conf").write_text(
        "ClusterName=site\nSlurmctldHost=head\nSlurmUser=slurm\n"
        "AccountingStorageType=accounting_storage/slurmdbd\n"
    )
    sh("chown slurm /opt/shared/slurmdbd.conf; chmod 600 /opt/shared/slurmdbd.conf")
    shared = "SLURM_CONF=/opt/shared/slurm.conf"
    sh(f"{shared} setsid setpriv {AS_SLURM} slurmdbd -D >/tmp/shared.out 2>&1 &")
    wait_for(f"{shared} sacctmgr -i add qos high")
    sh(f"{shared} sacctmgr -i add cluster site")


def install(files):
    for folder in ("/etc/slurm", *WORKING):
        shutil.rmtree(folder, ignore_errors=True)
        Path(folder).mkdir()
        Path(folder).chmod(0o777)
    # No cgroup is mounted here, and only the plugin for v1 loads without one.
    cgroup = re.sub(r"=(autodetect|cgroup/v2)\b", "=cgroup/v1", files.get("cgroup.conf", ""))
    files = files | {"cgroup.conf": f"CgroupPlugin=cgroup/v1\n{cgroup}"}
    for name, text in files.items():
        Path("/etc/slurm", name).write_text(text)
        Path("/etc/slurm", name).chmod(0o755 if text.startswith("#!") else 0o644)
    Path("/srv/state").mkdir()
    shutil.chown("/srv/state", "slurm")


def is_at_rest(pid):
    try:
        states = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat"))
        return all(state.rpartition(") ")[2][0] == "S" for state in states)
    except OSError:  # a thread has ended
        return False


class Daemon:
    """`verdict` is runs, stops, or waits if it has done neither in a while."""

    def __init__(self, name, *arguments, user=None):
        with Path("/tmp/log").open("w") as log:
            self.process = subprocess.Popen(
                [name, "-D", "-v", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=user,
                group=user,
            )
        deadline, rested = time.monotonic() + 8, 0
        # Threads that start after the daemon has said that it runs can still stop it.
        while not self.has_stopped() and rested < 8 and time.monotonic() < deadline:
            time.sleep(0.005)
            is_ready = re.search(READY[name], self.log())
            rested = rested + 1 if is_ready and is_at_rest(self.process.pid) else 0
        # 22.05 sleeps after it has reached slurmdbd, and loads some plugins only then.
        deadline = time.monotonic() + 4
        while name == "slurmctld" and rested and time.monotonic() < deadline:
            if self.has_stopped() or " is UP" in sh("timeout 1 scontrol ping", check=False):
                break
            time.sleep(0.05)
        self.verdict = "stops" if self.has_stopped() else "runs" if rested else "waits"

    def has_stopped(self):
        """Slurm waits a minute for a file that is missing, and then stops."""
        return self.process.poll() is not None or re.search("fatal: |up to 60sec", self.log())

    def log(self):
        status = self.process.poll() or 0
        crash = f"\nfatal: it has ended on signal {-status}" if status < 0 else ""
        return Path("/tmp/log").read_text(errors="replace") + crash

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:  # orphans come to the first process
                pass
        except ChildProcessError:
            pass


def complaints(log):
    lines = (line for line in log.splitlines() if re.search("(?i)error|fatal|warning", line))
    return [line for line in lines if not re.search(OF_THIS_PLACE, line)][-6:]


def without_cgroups(text):
    """With other plugins in the place of those that need a mounted cgroup."""
    text = f"ProctrackType=proctrack/cgroup\n{text}"
    for old, new in (
        ("proctrack/cgroup", "proctrack/pgid"),
        ("task/cgroup", "task/affinity"),
        ("jobacct_gather/cgroup", "jobacct_gather/linux"),
        ("OOMKillStep|SlurmdSpecOverride", "Verbose"),
    ):
        text = re.sub(rf"\b({old})\b", new, text)
    return text


def stages(request, views):
    """The name, the verdict and the log of each daemon in turn."""
    files = request["files"]
    user = "slurm" if re.search(r"(?im)^SlurmUser=slurm$", files["slurm.conf"]) else None
    with Daemon("slurmctld", user=user) as daemon:
        for question in request["ask"] if daemon.verdict == "runs" else ():
            views[question] = sh(f"timeout 20 {question}", check=False)
        yield "slurmctld", daemon.verdict, daemon.log()
    for node in request["nodes"]:
        done = subprocess.run(
            ["slurmd", "-G", "-N", node], capture_output=True, text=True, errors="replace"
        )
        views[f"gres of {node}"] = done.stdout + done.stderr
        yield "slurmd -G", "stops" if done.returncode else "runs", done.stderr
    if request["start_slurmd"]:  # for the plugins that `slurmd -G` does not load
        if "CgroupPlugin=disabled" not in files.get("cgroup.conf", ""):
            Path("/etc/slurm/slurm.conf").write_text(without_cgroups(files["slurm.conf"]))
        with Daemon("slurmd", "-N", request["nodes"][0]) as daemon:
            yield "slurmd", daemon.verdict, daemon.log()
    if "slurmdbd.conf" in files:
        sh("chown slurm /etc/slurm/slurmdbd.conf; chmod 600 /etc/slurm/slurmdbd.conf")
        with Daemon("slurmdbd", user="slurm") as daemon:
            yield "slurmdbd", daemon.verdict, daemon.log()


def judge(request):
    if "slurmdbd" in str(request["files"]) and not Path("/opt/shared").exists():
        start_database()
    name_hosts(request["names"])
    install(request["files"])
    answer = {"verdict": "runs", "said": [], "views": {}}
    daemons = stages(request, answer["views"])
    for name, verdict, log in daemons:
        answer["said"] += [f"{name}: {line}" for line in complaints(log)]
        if verdict != "runs":
            answer["verdict"] = verdict
            daemons.close()
    return answer


def play(request):
    """Runs a scenario of small_cluster.py. munged and MariaDB keep the true time."""
    if not Path("/run/mysqld/mysqld.sock").exists():
        start_mariadb()
    name_hosts(request["names"])
    install(request["files"])
    for name, content in request["code"].items():
        Path("/opt", name).write_bytes(base64.b64decode(content))
    Path("/run/clock").write_bytes(bytes(8))
    preload = "LD_PRELOAD=/opt/clock.so PYTHONPATH=/opt:/opt/host_code.zip"
    code = "import scenario, small_cluster; small_cluster.run(scenario.main)"
    done = subprocess.run(f"{preload} python3 -c '{code}'", shell=True, capture_output=True)
    return {"out": done.stdout.decode(), "error": done.stderr.decode() if done.returncode else ""}


if __name__ == "__main__":
    if sys.argv[1:]:
        enter(*sys.argv[1:])
    set_up()
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps((play if "code" in request else judge)(request)), flush=True)
