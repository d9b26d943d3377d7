"""site.json: what the host code needs to know of the model. It is the same on every host."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from clustergen.findings import Json
from clustergen.host.core.text_files import read_file

PATH = "/etc/clustergen/site.json"
WEBHOOK_FILE = "/etc/clustergen/webhook"
MUNGE_KEY = "/etc/munge/munge.key"
SLURM_KEY = "/etc/slurm/slurm.key"
JWT_KEY = "/etc/slurm/jwt_hs256.key"
KEYS = {"munge": MUNGE_KEY, "slurm": SLURM_KEY, "jwt": JWT_KEY}
JOB_CONTAINER_CONF = "/etc/slurm/job_container.conf"
MAIL_PASSWORD_FILE = "/etc/clustergen/mail-password"
PASSWORD_FILE = "/etc/slurm/slurmdbd.password.conf"
BACKUP_SSH_KEY = "/etc/clustergen/backup-key"
BACKUP_COPIES = "/var/backups/clustergen-copies"
UNFINISHED_RESTORE = "/var/lib/clustergen/unfinished-restore"
# A service names the file of its own secrets in host/services.
SECRET_FILES = (*KEYS.values(), PASSWORD_FILE, WEBHOOK_FILE, BACKUP_SSH_KEY)


class Settings(NamedTuple):
    cluster: str = ""
    state_dir: str = ""
    spool_dir: str = ""
    database: str | None = None  # its name, where MariaDB is ours
    backup_dir: str = ""
    backups_kept: int = 1
    metrics_dir: str | None = None
    interval: int = 10  # the sampler's, in seconds
    summary_in_output: bool = False
    mail: Json | None = None
    expires_former_users: bool = False
    deep_plan: Json | None = None  # without its targets
    tests_after_repair: Sequence[str] = ()


def read() -> Settings:
    return Settings(**json.loads(read_file(PATH) or "{}"))
