"""Each role's hosts, variables and files. The roles carry these out and compute nothing."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from clustergen import hostlist
from clustergen.model.cluster import paired
from clustergen.model.loader import Site
from clustergen.rendering import shipped
from clustergen.rendering.host_files import database_tuning, has_local_database
from clustergen.slurm.config import Settings

SLURM_FILES = ("slurm.conf", "gres.conf", "cgroup.conf", "topology.conf")


ROLE_HOSTS = {
    "slurm_base": "slurm_managed",
    "nvidia_driver": "slurm_gpu",
    "slurm_config": "slurm_managed",
    "munge": "slurm_managed",
    "mariadb": "slurm_mariadb",
    "slurmdbd": "slurm_database",
    "slurm_accounts": "slurm_primary",
    "slurmctld": "slurm_controllers",
    "slurmd": "slurm_compute",
}


class Role(NamedTuple):
    variables: Mapping[str, object]  # each is given to Ansible with the role's name before it
    files: tuple[str, ...] = ()  # those of the rendered folder that it installs
    passing: Mapping[str, object] = {}  # variables that leave no mark on a host, or on its receipt


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def host_groups(site: Site) -> dict[str, list[str]]:
    """Only the hosts that are ours to change: not those that are down or imaged elsewhere."""
    cluster = site.cluster
    declared = [(line, line.declared) for line in site.config.nodes if line.declared]
    up = [(line, expected) for line, expected in declared if not expected.down]
    ours = [(line, expected) for line, expected in up if cluster.nodes[line.group].managed]
    database = [cluster.database_host] if site.config.dbd and cluster.database_host else []
    login = cluster.login.names if cluster.login else []
    groups = {
        "slurm_primary": cluster.controllers.names[:1],
        "slurm_controllers": cluster.controllers.names,
        "slurm_database": database,
        "slurm_mariadb": database if has_local_database(site) else [],
        "slurm_login": login,
        "slurm_services": list(dict.fromkeys([*cluster.controllers.names, *database, *login])),
        "slurm_compute": [host for line, _ in ours for host in line.hosts],
        "slurm_gpu": [host for line, expected in ours if expected.cards for host in line.hosts],
        "slurm_autodetect": [
            h for line, expected in ours if expected.autodetect for h in line.hosts
        ],
    }
    managed = dict.fromkeys((*groups["slurm_services"], *groups["slurm_compute"]))
    return {**groups, "slurm_managed": list(managed)}


def _folders(settings: Settings, own: str, *logs: str) -> list[str]:
    """A daemon's own folder, and those of its logs unless they are the system's."""
    parents = [str(PurePosixPath(settings.text(key)).parent) for key in logs if key in settings]
    private = [folder for folder in parents if "slurm" in folder.lower() and "%" not in folder]
    return sorted({folder for folder in (own, *private) if folder and "%" not in folder})


def _database(site: Site) -> dict[str, object]:
    dbd, database = site.config.dbd, site.cluster.accounting.database
    user = dbd.text("SlurmUser", "root")
    return {
        "user": user,
        "folders": _folders(dbd, "", "LogFile"),
        "password_file": str(database.password_file or ""),
        "password_env": database.password_env or "",
        "database": {
            "name": dbd.text("StorageLoc", "slurm_acct_db"),
            "user": dbd.text("StorageUser", user),
            "local": has_local_database(site),
            "at_least": database_tuning(site),
        },
    }


def roles(site: Site, files: Mapping[str, str], compute: list[str]) -> dict[str, Role]:
    cluster, settings = site.cluster, site.config.settings
    user = settings.text("SlurmUser", "root")
    users = {"munge": cluster.slurm.munge_uid} | {
        "slurm" if user == "root" else user: cluster.slurm.uid
    }
    # An import that saw no such file leaves those on the hosts alone.
    unsaid = {"gres.conf": not site.config.gres, "cgroup.conf": not site.config.cgroup}
    unsaid = unsaid if cluster.slurm.defaults == "slurm" else {}
    confs = {f"/etc/slurm/{n}": n for n in SLURM_FILES if n in files and not unsaid.get(n)}
    scripts = {f"/etc/slurm/{n[8:]}": n for n in files if n.startswith("scripts/")}
    everywhere = {**scripts, "/etc/clustergen/hardware.json": "hardware.json"}
    digests = {path: digest(files[name]) for path, name in confs.items()}
    down = [line for line in site.config.nodes if line.declared and line.declared.down]
    state = settings.text("StateSaveLocation")

    def unit(name: str) -> str:
        return f"units/{name}.service.d/clustergen.conf"

    return {
        "preflight": Role(
            {
                "release": site.config.release,
                "users": users,
                "hostnames": paired(cluster.hostnames),
                "digests": digests,
            }
        ),
        "slurm_base": Role({"users": users, "release": site.config.release}),
        "munge": Role({}),
        "slurm_config": Role(
            {"confs": confs, "others": everywhere, "configless": cluster.slurm.configless},
            (*confs.values(), *everywhere.values(), "hosts"),
        ),
        "mariadb": Role({}, ("mariadb.cnf",)),
        "slurmdbd": Role(_database(site), ("slurmdbd.conf", unit("slurmdbd"))),
        "slurm_accounts": Role({"enabled": "accounts.json" in files}, ("accounts.json",)),
        "slurmctld": Role(
            {"user": user, "folders": _folders(settings, state, "SlurmctldLogFile")},
            (unit("slurmctld"),),
            {
                "reads": [*confs, *(path for path in scripts if path.endswith(".lua"))],
                "awaited": hostlist.fold(compute),
                "down": {line.name: line.text("Reason") for line in down},
            },
        ),
        "nvidia_driver": Role({}),
        "slurmd": Role(
            {"folders": _folders(settings, settings.text("SlurmdSpoolDir"), "SlurmdLogFile")},
            (unit("slurmd"),),
            {"stamp": digest(json.dumps(digests) + files["hardware.json"])},
        ),
    }


def installed_files(roles: Mapping[str, Role]) -> dict[str, str]:
    """From a path on the hosts to its name in the rendered folder."""
    variables = roles["slurm_config"].variables
    tables = (variables["confs"], variables["others"])
    return {
        path: name for table in tables if isinstance(table, dict) for path, name in table.items()
    }


def controller_reads(roles: Mapping[str, Role], files: Mapping[str, str]) -> dict[str, str]:
    """The digest of each file that slurmctld loads."""
    sources = installed_files(roles).items()
    return {path: digest(files[name]) for path, name in sources if name.endswith((".conf", ".lua"))}


def role_digest(name: str, role: Role, files: Mapping[str, str]) -> str:
    """What a receipt records: the role's source, its variables and the files that it installs."""
    whole = hashlib.sha256(json.dumps([role.variables, [*map(files.get, role.files)]]).encode())
    for path, source in shipped.ansible_files().items():
        if path.startswith((f"roles/{name}/", "roles/clustergen_node/")):
            whole.update(source)
    if name == "slurm_base":
        whole.update(shipped.bundle())
    return whole.hexdigest()[:16]
