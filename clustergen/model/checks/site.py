"""Controllers, the database, SSH settings and the site's own scripts."""

import re
from collections.abc import Iterator

from clustergen.findings import Finding, Refused, error, warning
from clustergen.model.cluster import Cluster
from clustergen.model.topology import Topology
from clustergen.slurm.checks.rules import LUA_FUNCTIONS, needed_files
from clustergen.slurm.config import SlurmConfig
from clustergen.textfile import read_text


def backup_controllers(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    chosen = config.settings.get("StateSaveLocation")
    if cluster.controllers.size > 1 and not (chosen and chosen.place):
        yield error(
            "needs-shared-state",
            "a backup controller with a state folder of its own would take over with no jobs",
            "set slurm.state_dir to a folder that every controller mounts",
            cluster.place("controllers"),
        )


def service_users(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if cluster.slurm.uid == cluster.slurm.munge_uid:
        place = cluster.place("slurm", "uid")
        yield error("bad-value", "slurm and munge have the same UID", "give each its own", place)


def database(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    database, place = cluster.accounting.database, cluster.place("accounting", "database")
    file = database.password_file
    user = config.dbd.text("StorageUser", config.dbd.text("SlurmUser", "root"))
    if config.dbd and database.host and not (file or database.password_env):
        message = f"the database on {database.host} needs a password"
        yield error("database-password", message, "set password_file or password_env", place)
    elif not (file or database.password_env) and user != config.dbd.text("SlurmUser", "root"):
        message = f"without a password, MariaDB lets slurmdbd in only as SlurmUser, not as {user}"
        yield error("database-password", message, "set password_file or password_env", place)


def ssh_paths(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for field in ("key", "known_hosts", "config"):
        if odd := re.search(r'["\\]|\$\{', str(getattr(cluster.ssh, field))):
            message = f"ssh would not read the {odd[0]} in this path as text"
            yield error("bad-value", message, "rename the file", cluster.place("ssh", field))


def scripts(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for field, path in cluster.files:
        if path is None:
            continue
        place = cluster.place("files", field)
        try:
            text = read_text(path.expanduser(), place)
        except Refused as refusal:
            yield from refusal.findings
            continue
        if field != "job_submit" and not text.startswith("#!"):
            message = f"{path.name} has no #! line, so it would fail every job"
            yield error("bad-script", message, "start it with #!/bin/sh", place)
        for name in LUA_FUNCTIONS if field == "job_submit" else ():
            if name not in text:
                message = f"{path.name} lacks the function {name}, and slurmctld stops on that"
                yield error("bad-script", message, "add it; return slurm.SUCCESS will do", place)


def topology(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    shapes: dict[tuple[str, ...], Topology] = {("topology",): cluster.topology}
    shapes |= {("topologies", name): shape for name, shape in cluster.topologies.items()}
    for path, shape in shapes.items():
        kinds, place = (
            dict.fromkeys(shape.kinds + ["block"] * bool(shape.block_sizes)),
            cluster.place(*path),
        )
        if len(kinds) > 1:
            yield error(
                "topology", f"the topology is both {' and '.join(kinds)}", "keep one", place
            )
        elif shape.block_sizes and not shape.blocks:
            yield error("topology", "there are block sizes but no blocks", "add the blocks", place)
    if cluster.topologies and cluster.topology.kinds:
        message = "Slurm ignores topology where there are topologies"
        yield error("topology", message, "move it there, with a name", cluster.place("topology"))
    if cluster.topologies and config.release < "25.05":
        message = f"several topologies need Slurm 25.05, and {config.release} would use none"
        fix = "declare one, under topology"
        yield error("topology", message, fix, cluster.place("topologies"))


def plugin_files(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """An imported site may keep any such file on its hosts, and so may others those of no field."""
    is_ours = cluster.slurm.require_gpu_type or config.gpu_defaults
    written = {"job_submit.lua": cluster.files.job_submit or is_ours}
    for setting, name in needed_files(config):
        severity = error if cluster.is_production else warning
        if name == "topology.conf" and not config.topology:
            fix = "declare it under topology, which also selects the plugin"
            yield severity("topology", f"{setting.value} has no {name} to read", fix, setting.place)
        elif name in written and not written[name]:
            message = f"{setting} reads {name}, which the model lacks; slurmctld needs it to start"
            fix = "name it as files.job_submit; if it is on the controllers, tolerate needs-file"
            yield severity("needs-file", message, fix, setting.place)
        elif name == "job_container.conf" and cluster.private_tmp_dir:
            continue
        elif name not in ("topology.conf", *written):
            message = f"{setting} reads {name}, which `apply` does not write"
            yield warning("needs-file", message, "keep it in /etc/slurm yourself", setting.place)


def slurm_key(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if config.uses_slurm_key and cluster.slurm.auth != "slurm":
        yield warning(
            "needs-file",
            "auth/slurm needs /etc/slurm/slurm.key on every host, which `apply` does not make",
            "put the same key there on each (mode 0600, SlurmUser's), or set slurm.auth: slurm",
            config.place_of("AuthType", "CredType"),
        )


def user_names(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    is_folded = "preservecaseuser" not in config.dbd.words("Parameters")
    for name, account in cluster.accounts.items() if is_folded and config.has_database else ():
        for user in (user for user in account.users if user != user.lower()):
            yield warning(
                "user-name-folded",
                f"slurmdbd stores {user} as {user.lower()}, unless it has PreserveCaseUser",
                "see that its slurmdbd.conf has Parameters=PreserveCaseUser",
                cluster.place("accounts", name, "users"),
            )


CHECKS = (
    backup_controllers,
    service_users,
    database,
    ssh_paths,
    scripts,
    topology,
    plugin_files,
    slurm_key,
    user_names,
)
