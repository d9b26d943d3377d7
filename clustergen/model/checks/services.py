"""The directory, the REST API, containers, mounts, alerts and the secrets that they need."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from clustergen.findings import Finding, Refused, did_you_mean, error, warning
from clustergen.host.core.programs import run
from clustergen.model.checks.provisioning import is_own_folder
from clustergen.model.cluster import Cluster
from clustergen.model.secrets import secret_sources
from clustergen.slurm.config import SlurmConfig
from clustergen.textfile import read_text

_CODES = {"accounting.database.password": "database-password", "notices.webhook": "webhook-address"}
_PEM_BEGIN, _PEM_END = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"


def needs(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """Fields that do nothing without another."""
    containers, mail, alerts = cluster.containers, cluster.notices.mail, cluster.alerts
    secrets, backup, watch = secret_sources(cluster), cluster.backup, cluster.monitoring
    bind_dn, image = cluster.directory and cluster.directory.bind_dn, containers.image or ""
    password, sender = "password_file or password_env", mail and mail.sender
    mail_password = "notices.mail.password" in secrets
    lacks: list[tuple[str, object, object, str]] = [
        ("directory.bind_dn", bind_dn, "directory.password" in secrets, password),
        ("directory", "directory.password" in secrets, bind_dn, "bind_dn for its password"),
        ("notices.mail.user", mail and mail.user, mail_password, password),
        ("notices.mail", mail_password, mail and mail.user, "user for its password"),
        ("monitoring.alerts", alerts, watch.prometheus, "monitoring.prometheus"),
        ("monitoring.alerts.mail_to", alerts and alerts.mail_to, sender, "notices.mail.sender"),
        ("monitoring.grafana_dashboard", watch.grafana_dashboard, watch.has_metrics, "prometheus"),
        ("containers.image", image.endswith(".sif"), containers.apptainer, "containers.apptainer"),
        ("containers.image", image.endswith(".tar"), containers.podman, "containers.podman"),
        ("containers.image", image[:1].isalnum(), containers.is_on, "containers.podman"),
        ("login_limits", cluster.login_limits.is_on, cluster.login, "login"),
        ("backup", backup.copy_to or backup.encrypt_to, cluster.has_backups, "backup.enabled"),
        (
            "slurm.full_failover",
            cluster.slurm.full_failover,
            cluster.controllers.size > 1,
            "a second host under controllers",
        ),
    ]
    for field, asked, met, other in lacks:
        if asked and not met:
            place = cluster.place(*field.split("."))
            yield error("needs-other-field", f"{field} needs {other}", f"set {other} too", place)


def secrets(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, source in secret_sources(cluster).items():
        if source.file and source.variable:
            message, code = f"{name}_file and its _env are both set", _CODES.get(name, "bad-value")
            yield error(code, message, "keep one", cluster.place(*source.path))


def _git_ignores(file: Path, folder: Path) -> bool:
    """A file that is committed already is not ignored, whatever .gitignore says."""
    return run("git", "-C", str(folder), "check-ignore", "--quiet", str(file)).ok


def secrets_in_git(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    folder = cluster.folder and cluster.folder.resolve()
    for path, named, _ in secret_sources(cluster).values():
        file = named and named.expanduser().resolve()
        if file and folder and file.is_relative_to(folder) and not _git_ignores(file, folder):
            message = f"{'.'.join(path)} is inside the site's folder, and git does not ignore it"
            fix = "move it elsewhere, or add it to .gitignore; if it was committed, change it"
            yield error("secret-in-model", message, fix, cluster.place(*path))


def directory_certificate(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if not (cluster.directory and cluster.directory.ca_file):
        return
    import ssl  # slow to import, and few models need it

    place, fix = cluster.place("directory", "ca_file"), "give the authority's certificate, in PEM"
    try:
        text = read_text(cluster.directory.ca_file.expanduser(), place)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates(text))
    except Refused as refusal:
        yield from refusal.findings
    except (ssl.SSLError, ValueError):
        yield error("directory-certificate", "directory.ca_file holds no certificate", fix, place)


def certificates(text: str) -> str:
    """Without the remarks around them, and without a private key in the same file."""
    blocks = (part.partition(_PEM_END)[0].split() for part in text.split(_PEM_BEGIN)[1:])
    return "".join("\n".join([_PEM_BEGIN, *lines, _PEM_END, ""]) for lines in blocks)


def rest_api(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    api, host = cluster.rest_api, cluster.rest_api_host
    if not api or not host:
        return
    if host not in cluster.service_hosts:
        fix = did_you_mean(host, cluster.service_hosts, "name one of those")
        place = cluster.place("rest_api", "host")
        yield error("unknown-host", f"{host} is not a controller or login host", fix, place)
    if not api.is_on_loopback:
        message = "slurmrestd speaks plain HTTP, so whoever reads this network can take a token"
        fix = "keep it on 127.0.0.1, behind a proxy with TLS"
        yield warning("rest-api-exposed", message, fix, cluster.place("rest_api", "listen"))


def containers(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    place = cluster.place("containers")
    has_gpus = any(line.amount("gpu") for line in config.nodes)
    if cluster.containers.is_on and has_gpus and not config.cgroup.is_on("ConstrainDevices"):
        message = "without ConstrainDevices, a container can open every GPU of its node"
        yield warning("containers", message, "set it under slurm.cgroup_conf", place)
    if cluster.containers.podman and not cluster.private_tmp_dir:
        message = "Podman unpacks a job's images in /tmp, where they outlast the job"
        yield warning("containers", message, "set private_tmp", place)


def folders(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    taken = {PurePosixPath(cluster.home.path)} if cluster.home else set()
    for path in cluster.mounts:
        place = cluster.place("mounts", path)
        if not is_own_folder(path) or PurePosixPath(path) in taken:
            message = f"{path} is the system's, is mounted twice, or is no plain path"
            yield error("bad-value", message, "name a folder of its own", place)
        taken.add(PurePosixPath(path))
    for path, mount in cluster.mounts.items():
        place = cluster.place("mounts", path)
        if mount.type.startswith("nfs") and ":/" not in mount.source:
            message = f"{mount.source} names no NFS server and export"
            yield error("bad-value", message, "write it like nas:/tank/data", place)
        if any(option.lower().startswith("pass") for option in mount.options):
            fix = "keep it in a file on the hosts, and name that with credentials="
            yield error("secret-in-model", f"the options of {path} hold a password", fix, place)
    if folder := cluster.private_tmp_dir:
        hidden = {*taken, PurePosixPath("/tmp"), PurePosixPath("/dev")}
        if not is_own_folder(folder) or any(map(PurePosixPath(folder).is_relative_to, hidden)):
            message = f"{folder} is the system's, is shared between the nodes, or is under /tmp"
            fix = "name a folder on each node's own disk"
            yield error("bad-value", message, fix, cluster.place("private_tmp", "dir"))


CHECKS = (needs, secrets, secrets_in_git, directory_certificate, rest_api, containers, folders)
