"""A running lab, driven through the command line and looked at through testinfra."""

import contextlib
import os
import re
import shlex
import time
from pathlib import Path

import pytest
import testinfra
import yaml

from clustergen import load
from clustergen.fleet.remote import ask_primary
from clustergen.model.cluster import paired
from tests.support.sites import Runner, merged, run_ansible

cli = Runner()
SYSTEM = os.environ.get("CLUSTERGEN_LAB_SYSTEM")  # scripts/test-system sets it


def eventually(question, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline, f"still {answer!r} after {seconds} s"
        time.sleep(0.4)
    return answer


def unexpected(log, also="$^"):
    listed = Path(__file__).with_name("expected_log_lines.txt").read_text().splitlines()
    noise = re.compile("|".join([also, *(line for line in listed if line and line[0] != "#")]))
    grave = re.compile(r"\b(error|fatal|warning)\b|deprecat|defunct|Ignoring invalid", re.I)
    lines = {re.sub(r"^(\[\d\S+\] |slurm\w+: )", "", line) for line in log.splitlines()}
    return "\n".join(
        sorted(line for line in lines if grave.search(line) and not noise.search(line))
    )


class Lab:
    def __init__(self, folder, hosts):
        self.folder, self.hosts = folder, hosts
        self.model = folder / "cluster.yaml"
        self.outputs = []

    def host(self, name):
        return testinfra.get_host(
            f"ssh://root@{name}",
            ssh_config=str(self.folder / "ssh_config"),
            ssh_extra_args=f"-o ControlPath={self.folder}/%h",
        )

    @property
    def head(self):
        return self.host(self.hosts[0])

    def sh(self, command, on=None):
        if SYSTEM and SYSTEM != "debian-13" and re.search(r"\bapt-get\b", command):
            pytest.skip("it installs packages by their names in Debian 13")
        return self.host(on or self.hosts[0]).check_output(command)

    def call(self, request):
        """Runs a function of the host code on the controller."""
        return ask_primary(load(self.folder), request)

    def address(self, host):
        return str(paired(load(self.folder).addresses)[host])

    def answer(self, host, command):
        """What a command prints; nothing if the host is off."""
        return cli("lab", "ssh", self.folder, host, "--", command).out.strip()

    def run(self, user, command, on=None):
        line = f"runuser -l {user} -c {shlex.quote(f'timeout 100 sh -c {shlex.quote(command)}')}"
        return self.host(on or self.hosts[0]).run(line)

    def output(self, user, command, on=None):
        result = self.run(user, command, on)
        assert result.rc == 0, result
        return result.stdout.strip()

    def submit(self, user, options, script="sleep 3000"):
        return self.output(user, f"sbatch --parsable {options} --wrap {shlex.quote(script)}")

    def job(self, job, field="%T"):
        return self.sh(f"squeue -h --states=all -j {job} -o {shlex.quote(field)}")

    def start(self, user, options, script="sleep 3000"):
        job = self.submit(user, options, script)
        eventually(lambda: self.job(job) == "RUNNING")
        return job

    def clear_queue(self):
        self.sh("squeue -h -o %i | xargs -r scancel")
        eventually(lambda: not self.sh("squeue -h"))

    def node(self, name, field="%T"):
        return self.sh(f"sinfo -h -N -n {name} -o {shlex.quote(field)}").splitlines()[0]

    def clustergen(self, command, *options, expect=0):
        self.outputs.append(cli(command, self.folder, "--json", *options, expect=expect))
        return self.outputs[-1]

    def apply(self, *options, expect=0):
        return self.clustergen("apply", "--yes", *options, expect=expect)

    def apply_once_unlocked(self):
        """The lock of a killed command lasts a moment longer than the command."""
        return eventually(
            lambda: "apply-locked" not in (outcome := self.apply(expect=None)).codes and outcome
        )

    def playbook(self, name, *options, **environment):
        # OpenSSH cannot pass a path with a space on to its connection to a jump host.
        folder = self.folder / ("rendered" if name == "site.yml" else "my rendered")
        cli("render", self.folder, "-o", folder, expect=0)
        return run_ansible(folder, "playbook", name, *options, **environment)

    def assert_the_playbook_changes_nothing(self, *options):
        done = self.playbook("site.yml", *options)
        recap = done.stdout.partition("PLAY RECAP")[2]
        assert done.returncode == 0, done.stdout[-2500:]
        changes = re.findall(r"(?m)^TASK (.*?) \**\n(?:(?:ok|skipping).*\n)*changed:", done.stdout)
        assert (changes, recap.count("changed=0")) == ([], len(self.hosts))

    def assert_the_guide_works(self, scripts):
        page = cli("guide", self.folder, expect=0).out
        found = re.findall(r"(?ms)^```bash\n(.*?)^```", page)
        assert len(found) == scripts
        for script in found:  # --test-only also asks whether it could ever start
            self.output(
                "user1", f"echo {shlex.quote(script)} > s; sbatch --test-only s && sbatch --hold s"
            )
        (interactive,) = re.findall(r"(?m)^(srun .*) --pty bash$", page)
        assert self.output("user1", f"{interactive} printenv CUDA_VISIBLE_DEVICES") == "0"
        for ask, partition in re.findall(r"`(--gres=.*?)` \|.*?\| `(\w+)`", page):
            self.output("user1", f"sbatch --test-only -p {partition} {ask} --wrap true")
        self.clear_queue()

    def change(self, change):
        change = yaml.safe_load(change) if isinstance(change, str) else change
        data = merged(yaml.safe_load(self.model.read_text()), change)
        self.model.write_text(yaml.safe_dump(data, sort_keys=False))

    @contextlib.contextmanager
    def changed(self, change):
        before = self.model.read_text()
        self.change(change)
        try:
            yield
        finally:
            self.model.write_text(before)

    @contextlib.contextmanager
    def broken(self, host, fault, gpu=0):
        cli("lab", "break", self.folder, host, fault, "--gpu", gpu, expect=0)
        try:
            yield
        finally:
            cli("lab", "mend", self.folder, host, expect=0)

    @contextlib.contextmanager
    def meddled(self, host, do, undo):
        self.sh(do, host)
        try:
            yield
        finally:
            self.sh(undo, host)

    def last_words(self):
        """Each host's name, with the end of Slurm's logs there and the state of jobs and nodes."""
        logs = "tail -n 40 /var/log/slurm/*.log; ps -o pid,stat,wchan,args -C slurmstepd"
        commands = dict.fromkeys(self.hosts, logs)
        commands[self.hosts[0]] += "; timeout 5 squeue; timeout 5 sinfo -R"
        return [(host, self.answer(host, command)) for host, command in commands.items()]

    def complaints(self):
        """Every error, warning or deprecation in the daemons' logs that is not on the list."""
        units = "-u munge -u mariadb -u slurmdbd -u slurmctld -u slurmd"
        command = (
            f"cat /var/log/slurm/*.log; journalctl -o cat {units}; journalctl -o cat -t clustergen"
        )
        logs = "\n".join(self.host(host).run(command).stdout for host in self.hosts)
        return unexpected(logs)


@contextlib.contextmanager
def lab_in(folder, model, *options, kind=Lab, cli=cli):
    options += ("--json", "--until-exit-of", os.getpid())
    up = cli("lab", "up", model, "-o", folder, *options, expect=0)
    try:
        yield kind(folder, up.json["hosts"])
    finally:
        cli("lab", "down", folder, expect=0)


def lab_for(model, tmp_path_factory, *options):
    if SYSTEM:
        if {"22.05", "26.05"} & {*options, load(model).slurm.version}:
            pytest.skip("Slurm 24.11 alone is built for this system")
        options += ("--system", SYSTEM, "--packages", os.environ["CLUSTERGEN_LAB_PACKAGES"])
    return lab_in(tmp_path_factory.mktemp("lab"), model, *options)
