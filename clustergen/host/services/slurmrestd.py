"""slurmrestd on its host."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clustergen.findings import Finding
from clustergen.host.core.programs import run
from clustergen.host.services import Withdrawal
from clustergen.host.system import listeners


class Settings(NamedTuple):
    listen: str
    controllers: Sequence[str]


def health(settings: Settings) -> Iterator[Finding]:
    """A ping with a new token goes all the way to slurmctld."""
    token = run("scontrol", "token", "lifespan=60").out.strip().partition("=")[2]
    endpoint = settings.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]", "[::1]")
    plugins = run("slurmrestd", "-d", "list", user="slurmrestd")
    versions = re.findall(r"v0\.0\.\d+", plugins.out + plugins.err)
    path = f"/slurm/{max(versions)}/diag" if versions else "/openapi/v3"
    headers = {"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token}
    return listeners.serves("slurmrestd", endpoint, path, headers)


WITHDRAWAL = Withdrawal(owns_files=True, owns_units=True, leaves_with_the_host=True)
