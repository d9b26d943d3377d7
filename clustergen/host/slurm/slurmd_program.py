"""Runs `slurmd -G` beside the slurmd that is in service.

Under auth/slurm, any slurmd replaces the socket through which jobs and commands get their
credentials, and leaves it dead when it exits. So this one gets a /run/slurm of its own.
"""

from pathlib import Path

from clustergen.host.core.programs import Result, run

SACK_SOCKET = Path("/run/slurm/sack.socket")
# The shell stays in the hidden folder, from which a configless node's files are brought back.
_APART = """\
cd /run/slurm && mount -t tmpfs tmpfs /run/slurm || exit
[ ! -d conf ] || cp -R conf /run/slurm
cd / && exec "$@"
"""


def list_gres(*options: str, conf: str = "", timeout: float = 60) -> Result:
    apart = ("unshare", "--mount", "sh", "-c", _APART, "sh") if SACK_SOCKET.exists() else ()
    named = ("env", f"SLURM_CONF={conf}") if conf else ()
    return run(*apart, *named, "slurmd", "-G", *options, timeout=timeout)
