"""How Slurm is installed and how the hosts are reached."""

import re
from typing import Annotated

from pydantic import Field

from clustergen.host.spec.account_comparison import BY_HAND_FIELDS
from clustergen.model import values as v
from clustergen.model.access import ListenAddress
from clustergen.slurm.keys import RELEASES, nearest_known

_Uid = Annotated[int, v.whole(1, 2**31 - 2)]
_SqlName = Annotated[str, v.matching(r"\w{1,32}", "a database name", "use letters, digits, '_'")]
_FieldOfSacctmgr = Annotated[
    str,
    v.matching(
        "|".join(BY_HAND_FIELDS),
        "a field that the model cannot set",
        f"use one of {', '.join(BY_HAND_FIELDS)}",
    ),
]
_HOP = r"(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?"


def release(value: object) -> str:
    text = v.scalar(value, '"24.11"')
    match = re.fullmatch(r"([0-9]{2}\.(?:0[1-9]|1[0-2]))(\.[0-9]+)?", text)
    if not match or nearest_known(match[1]) not in RELEASES:
        fix = f"use one of {', '.join(RELEASES)}"
        raise v.Mistake(f"{v.shown(text)} is not a supported release", fix, "unknown-release")
    return match[1]


class Slurm(v.Section):
    version: Annotated[str, v.parsed(release, "number")] = Field(
        description="The release: 22.05 to 26.11. A later one gets the newest rules and a warning."
    )
    defaults: Annotated[str, *v.choice("production", "slurm")] = v.optional(
        "production", "slurm: write only what is declared, as an import does."
    )
    configless: v.Flag = v.optional(False, "Compute nodes fetch the files from slurmctld.")
    state_dir: v.HostPath | None = v.unset(
        "StateSaveLocation. Backup controllers need it on shared storage. "
        "Default: /var/lib/slurm/slurmctld."
    )
    auth: Annotated[str, *v.choice("munge", "slurm")] = v.optional(
        "munge", "slurm: auth/slurm in place of munge, from 23.11."
    )
    full_failover: v.Flag = v.optional(
        False, "A backup controller in charge also takes backups, notices and `apply`."
    )
    require_gpu_type: v.Flag = v.optional(
        False, "Refuse jobs that name no GPU type, so that limits by type hold."
    )
    health_check: Annotated[str, *v.choice("drain", "report", "off")] | None = v.unset(
        "Whether a node drains itself for a fault, or only reports it. "
        "Default: drain, or off under `defaults: slurm`."
    )
    tolerate: v.Names = v.optional(
        list, "Codes of errors to take as warnings, where Slurm runs in spite of them."
    )
    uid: _Uid = v.optional(64030, "UID and GID of the slurm user on every host.")
    munge_uid: _Uid = v.optional(64031, "UID and GID of the munge user, where it is new.")
    conf: v.Conf = v.optional(dict, "Any other key of slurm.conf.")
    cgroup_conf: v.Conf = v.optional(dict, "Any key of cgroup.conf.")
    slurmdbd_conf: v.Conf = v.optional(dict, "Any key of slurmdbd.conf.")

    @property
    def health_mode(self) -> str:
        return self.health_check or ("drain" if self.defaults == "production" else "off")


class Database(v.Section):
    host: v.Host | None = v.unset("A server of your own; no MariaDB is installed.")
    port: v.Port | None = v.unset("The database server's port. Default: 3306.")
    name: _SqlName | None = v.unset("The database's name. Default: slurm_acct_db.")
    user: _SqlName | None = v.unset("The user as which slurmdbd logs in. Default: slurm.")
    password_file: v.LocalPath | None = v.unset(
        "A file with that user's password. Keep it outside the site's folder."
    )
    password_env: v.Variable | None = v.unset(
        "An environment variable that holds the secret, in place of the file."
    )
    buffer_pool: v.Size = v.optional(
        v.Mebibytes(4096), "MariaDB's cache. slurmdbd complains below 2G."
    )
    listen: ListenAddress | None = v.unset(
        "MariaDB's address, or 0.0.0.0 for all. Default: 127.0.0.1; under "
        "`defaults: slurm`, as it is."
    )


class Accounting(v.Switchable):
    enabled: v.Flag = v.optional(True, "`accounting: false` says the same.")
    host: v.Host | None = v.unset("The host that runs slurmdbd. Default: the first controller.")
    managed: v.Flag = v.optional(True, "false: someone else runs that slurmdbd.")
    database: Database = v.optional(
        Database, "The database server in which slurmdbd stores its records."
    )
    set_by_hand: Annotated[list[_FieldOfSacctmgr], v.or_scalar(list[str])] = v.optional(
        list, "Fields that you set with sacctmgr, such as AdminLevel. `apply` leaves them."
    )


class Ssh(v.Section):
    local: v.Flag = v.optional(False, "The one host is this machine: no SSH is used.")
    user: v.UnixName | None = v.unset(
        "The user who logs in. Default: as your own ssh would choose."
    )
    port: v.Port | None = v.unset("The hosts' SSH port. Default: 22.")
    key: v.LocalPath | None = v.unset("The private key. Default: your agent's.")
    jump: (
        Annotated[str, v.matching(rf"{_HOP}(,{_HOP})*", "a jump host", "write user@host:port")]
        | None
    ) = v.unset("A jump host, as for ssh -J.")
    sudo: v.Flag | None = v.unset(
        "Whether to become root through sudo. Default: true, unless user is root."
    )
    host_keys: Annotated[str, *v.choice("strict", "accept-new")] = v.optional(
        "strict", "accept-new trusts a host's key the first time that it is seen."
    )
    known_hosts: v.LocalPath | None = v.unset("The file with the hosts' keys. Default: your own.")
    config: v.LocalPath | None = v.unset("An ssh_config. Default: ~/.ssh/config.")
    fanout: Annotated[int, v.whole(1, 256)] = v.optional(
        64, "How many hosts this machine, and each gateway, is logged in to at once."
    )
    gateways: v.Hosts | None = v.unset(
        "Hosts with ClusterShell that log in to large groups in your place."
    )

    @property
    def uses_sudo(self) -> bool:
        return self.user != "root" if self.sudo is None else self.sudo


class Files(v.Section):
    """The site's own scripts, installed under /etc/slurm."""

    prolog: v.LocalPath | None = v.unset("Runs as root on a node before a job.")
    epilog: v.LocalPath | None = v.unset("Runs as root on a node after a job.")
    task_prolog: v.LocalPath | None = v.unset("Runs as the user before each task.")
    task_epilog: v.LocalPath | None = v.unset("Runs as the user after each task.")
    health_check: v.LocalPath | None = v.unset(
        "A health check of your own, which runs beside clustergen's."
    )
    job_submit: v.LocalPath | None = v.unset("A job_submit.lua of your own.")
