"""Runs the host's programs with no shell, a fixed PATH and a deadline."""

from __future__ import annotations

import os
import pwd
import subprocess
from typing import NamedTuple

from clustergen.findings import Refused

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/slurm/bin"
# Slurm's commands take filters, formats, another cluster and a job's options from these.
_SLURMS = (
    *("SLURM_", "SQUEUE_", "SINFO_", "SACCT_", "SACCTMGR_", "SCONTROL_", "SSHARE_", "SPRIO_"),
    *("SBATCH_", "SRUN_", "SALLOC_", "SCANCEL_", "SREPORT_", "SSTAT_"),
)
_WAY_TO_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def complaint(self) -> str:
        return " ".join((self.err.strip() or self.out).split())[-400:]


def _path() -> str:
    return ":".join(filter(None, (os.environ.get("PATH"), _PATH)))


def environment() -> dict[str, str]:
    """The caller's, without what would change the answer of one of Slurm's commands."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _WAY_TO_THE_CLUSTER or not name.startswith(_SLURMS)
    }
    return {**kept, "PATH": _path(), "LC_ALL": "C"}


def exists(program: str) -> bool:
    """`program` is a name or a whole path."""
    return any(os.access(os.path.join(folder, program), os.X_OK) for folder in _path().split(":"))


def run(*command: str, timeout: float = 60, stdin: str = "", user: str | None = None) -> Result:
    """A missing program is status 127 and a late one 124, as in a shell."""
    if user:  # not by runuser, which opens a PAM session
        gid = pwd.getpwnam(user).pw_gid
        command = ("setpriv", f"--reuid={user}", f"--regid={gid}", "--init-groups", *command)
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            env=environment(),
        )
    except subprocess.TimeoutExpired:
        return Result(124, "", f"{command[0]} did not finish in {timeout:g} s")
    except OSError as problem:
        return Result(127, "", f"{command[0]}: {problem.strerror}")
    return Result(done.returncode, done.stdout, done.stderr)


def output(*command: str, timeout: float = 60) -> str:
    result = run(*command, timeout=timeout)
    if not result.ok:
        message = f"`{' '.join(command)[:300]}` failed: {result.complaint}"
        raise Refused.of("command-failed", message, "fix the cause and run again")
    return result.out


def slurm_release(command: str) -> str:
    """Such as 24.11, as this one of Slurm's commands reports it. Releases sort as text."""
    return output(command, "--version").rpartition(" ")[2][:5]
