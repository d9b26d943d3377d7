"""The steps that the soak draws. Each runs commands, and checks what they are allowed to refuse."""

import contextlib
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import yaml

from clustergen.slurm.times import parse_time
from tests.support import soak
from tests.support.labs import cli, eventually
from tests.support.sites import write_model

FULL_FOLDERS = [
    ("head", "/srv/state"),
    ("head", "/var/backups/clustergen"),
    ("head", "/etc/slurm"),
    ("g2", "/etc/slurm"),
    ("g1", "/var/backups/clustergen-copies"),
]


class Soak:
    def __init__(self, lab, rng, second_folder):
        self.lab, self.rng, self.second = lab, rng, second_folder
        self.counts, self.log = Counter(), []
        self.is_settled = True  # the last apply was whole, and nothing was killed since
        self.excused = set()  # the names of jobs whose loss a restore was told to accept
        soak.git(lab.folder, "init")
        soak.commit(lab.folder)
        soak.git(lab.folder, "clone", ".", second_folder)
        shutil.copy(lab.folder / "ssh_config", second_folder)

    def kill(self, seconds):
        if self.rng.random() < 0.35:
            way = self.rng.choice(["kill", "kill the group", "Ctrl-C"])
            return way, round(self.rng.uniform(0.5, seconds), 1)
        return None

    def run(self, name, *arguments, kill=None):
        began = time.monotonic()
        errors = soak.command(name, *arguments, kill=kill)
        outcome = "killed" if errors is None else "refused or failed" if errors else "done"
        self.counts[f"{name} {outcome}"] += 1
        self.is_settled = self.is_settled and errors is not None
        how = f"{kill[0]} after {kill[1]} s" if errors is None else sorted(errors) or ""
        self.note(f"  {name}: {outcome} {how} ({time.monotonic() - began:.0f} s)")
        return errors

    def note(self, text):
        self.log.append(text)
        print(text, flush=True)

    def apply(self, kill=None, folder=None):
        arguments = (folder or self.lab.folder, "--yes", "--deadline=3m")
        errors = self.run("apply", *arguments, kill=kill)
        if errors == {"jobs-at-risk"} and not self.is_settled and self.has_no_slurmctld():
            # A killed command has left it stopped, and the model has changed since.
            self.counts["slurmctld started by hand, as the refusal says"] += 1
            self.lab.sh("systemctl start slurmctld")
            errors = self.run("apply", *arguments)
        self.is_settled = errors == set()
        return errors

    def has_no_slurmctld(self):
        return self.lab.head.run("systemctl is-active slurmctld").rc != 0

    def settle(self):
        assert self.is_settled or self.apply() == set()

    def edit(self):
        self.note(f"  {soak.change_model(self.lab, self.rng)}")
        soak.commit(self.lab.folder)

    def change(self):
        self.edit()
        kill, mishap = self.kill(12), None
        if self.rng.random() < 0.25:
            kind, host = (
                self.rng.choice(["ssh", "power", "slurmdbd"]),
                self.rng.choice(["g1", "g2"]),
            )
            after = self.rng.choice([0, round(self.rng.uniform(1, 8), 1)])
            self.note(f"  {f'SSH to {host}' if kind == 'ssh' else kind} away after {after} s")
            self.counts[f"{kind} away"] += 1
            mishap = soak.away(self.lab, kind, host, after)
        with mishap or contextlib.nullcontext():
            errors = self.apply(kill)
        assert mishap or not errors
        self.is_settled = self.is_settled and not mishap

    def backup(self):
        was_settled = self.is_settled
        errors = self.run("backup", self.lab.folder, kill=self.kill(2))
        assert not (errors and was_settled)
        self.is_settled = was_settled

    def rotate_key(self):
        was_settled = self.is_settled
        errors = self.run(
            "rotate-key", "munge", self.lab.folder, "--yes", "--deadline=3m", kill=self.kill(6)
        )
        assert not (errors and was_settled)

    def reboot(self):
        model, was_settled = yaml.safe_load(self.lab.model.read_text()), self.is_settled
        has_spare = "spare" in model["nodes"] and "s1" not in model.get("exceptions", {})
        node = self.rng.choice(["c1", "s1"] if has_spare else ["c1"])
        arguments = (node, "--cluster", self.lab.folder, "--boot-time=2m")
        errors = self.run("reboot", *arguments, kill=self.kill(6))
        assert not (errors and was_settled)
        if errors is None:  # as `status` advises
            time.sleep(2)
            eventually(
                lambda: (
                    self.lab.answer(node, "systemctl is-system-running") in ("running", "degraded")
                )
            )
            self.run("reboot", *arguments)

    def second_admin(self):
        """She applies a change of her own, while the first applies a checkout that lacks it."""
        self.settle()
        shares = self.counts["second_admin"] + 1
        soak.commit(self.lab.folder)  # `lab up` may have written the model anew
        soak.git(self.second, "pull", "--ff-only")
        path = self.second / "cluster.yaml"
        write_model(self.second, {"accounts": {"speech": {"shares": shares}}}, path.read_text())
        soak.commit(self.second)
        kill, pause = self.kill(3), self.rng.uniform(0.5, 4)
        with ThreadPoolExecutor() as pool:
            hers = pool.submit(self.apply, kill, self.second)
            time.sleep(pause)
            errors = self.apply()
        assert errors | (hers.result() or set()) <= {"apply-locked", "stale-model"}
        if hers.result() == set():
            asked = "sacctmgr -nP show assoc account=speech user= format=share"
            assert self.lab.sh(asked) == str(shares)
        soak.git(self.lab.folder, "pull", "--ff-only", self.second)
        self.is_settled = hers.result() == set()

    def full_disk(self):
        self.settle()
        host, folder = self.rng.choice(FULL_FOLDERS)
        self.note(f"  {folder} on {host} is full")
        kill = self.kill(6)
        if "backups" not in folder:
            self.edit()
        with soak.full(self.lab, host, folder):
            if "backups" in folder:
                self.run("backup", self.lab.folder, kill=kill)
            else:
                self.apply(kill)
            if not self.is_settled:  # a step of the killed command may still be writing
                self.lab.clustergen("plan", expect=None)
        self.is_settled = self.is_settled and "backups" in folder

    def failover(self):
        """Without our ReconfigFlags, Slurm itself would reopen the closed partition."""
        if "ReconfigFlags" in self.lab.model.read_text():
            self.lab.change("slurm: {conf: {ReconfigFlags: DROP}}")
            soak.commit(self.lab.folder)
            self.is_settled = False
        self.settle()
        lab, loses_power = self.lab, self.rng.random() < 0.5
        self.note(f"  {'head powers off' if loses_power else 'slurmctld stops'}")
        if loses_power:
            cli("lab", "stop", lab.folder, "head", expect=0)
        else:
            lab.sh("systemctl stop slurmctld")
        eventually(lambda: lab.answer("head2", "squeue -h -n long-gpu -o %T") == "RUNNING", 120)
        if loses_power:
            cli("lab", "start", lab.folder, "head", expect=0)
        else:
            lab.sh("systemctl start slurmctld")
        registered = "timeout 5 sacctmgr -nP show cluster format=controlhost"
        eventually(lambda: lab.answer("head", registered) == lab.address("head"), 120)
        eventually(lambda: lab.answer("head", "sinfo -h"))
        # Slurm would drop the end of a job that is still on its way at the next failure.
        eventually(lambda: max(self.seconds_running(), default=0) < 12, 40)

    def seconds_running(self):
        rows = map(str.split, self.lab.sh("squeue -h -t running -o '%j %M'").splitlines())
        return [parse_time(time) or 0 for name, time in rows if name.startswith("job")]

    def restore(self):
        """The jobs of the stream that had not ended before the backup are given up."""
        self.settle()
        ended = "sacct -aXnP -S now-1day -E now -s CD -o JobName"
        safe = set(self.lab.sh(ended).split()) - set(self.lab.sh("squeue -h -o %j").split())
        assert self.run("backup", self.lab.folder) == set()
        time.sleep(self.rng.uniform(0, 5))
        arguments = (self.lab.folder, "--yes", "--accept-job-loss")
        errors = self.run("restore", *arguments, kill=self.kill(30))
        if errors is None and self.rng.random() < 0.5:  # another command comes first
            assert self.apply() <= {"unfinished-restore"}
        errors = self.run("restore", *arguments) if errors is None else errors
        assert errors == set()
        # A job of the stream takes seconds. One that has ended must not hold its GPUs again.
        eventually(lambda: max(self.seconds_running(), default=0) < 25, 40)
        last = int(self.lab.sh("cat /home/user1/last"))
        self.excused |= {f"job{n}" for n in range(1, last + 1)} - safe
        self.is_settled = True


WEIGHTS = {
    Soak.change: 9,
    Soak.backup: 3,
    Soak.rotate_key: 3,
    Soak.second_admin: 2,
    Soak.full_disk: 2,
    Soak.reboot: 1,
    Soak.restore: 1,
    Soak.failover: 1,
}
