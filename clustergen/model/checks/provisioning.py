"""Drivers, repositories, users, homes, monitoring and notices."""

import itertools
from collections.abc import Iterator, Mapping

from clustergen import catalog
from clustergen.findings import Finding, Place, Refused, Severity, did_you_mean, error, warning
from clustergen.model import slurm_build
from clustergen.model.cluster import Cluster
from clustergen.model.provisioning import ANY_DRIVER
from clustergen.model.source import PathPart
from clustergen.slurm.config import SlurmConfig
from clustergen.textfile import read_text

_SYSTEM_FOLDERS = ("", "/etc", "/usr", "/var", "/run", "/root", "/tmp", "/boot", "/dev", "/opt")


def is_own_folder(path: str) -> bool:
    return not (path.rstrip("/") in _SYSTEM_FOLDERS or "/." in path or "//" in path)


def one_machine(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    if cluster.ssh.local and len(cluster.all_hosts) > 1:
        message = f"ssh.local is for one host, and there are {len(cluster.all_hosts)}"
        fix = "remove it; every host is then reached over SSH, this one too"
        yield error("bad-value", message, fix, cluster.place("ssh", "local"))


def drivers(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    products: dict[str, dict[str, None]] = {}
    for line in config.nodes:
        for card in line.declared.cards if line.declared and line.declared.has_nvidia_gpus else ():
            products.setdefault(line.group, {})[card.product or ""] = None
    for group, names in products.items():
        driver = cluster.driver_of(group)
        if driver.cuda and driver.version is None:
            message = "a CUDA toolkit can bring driver libraries of another version with it"
            place = _driver_place(cluster, group, "cuda")
            yield error("driver-choice", message, "set the driver's version too", place)
        if driver.version != ANY_DRIVER:
            cards = {name: catalog.widest_support(name) for name in names}
            clash = _cards_without_a_common_driver(cluster, group, cards)
            yield from [clash] if clash else _driver_fits(cluster, group, cards)


def _driver_place(cluster: Cluster, group: str, field: str) -> Place | None:
    """Where the value is written: a group inherits what it does not set."""
    own = getattr(cluster.nodes[group].driver, field, None)
    return cluster.place(*(("nodes", group) if own else ()), "driver")


def _cards_without_a_common_driver(
    cluster: Cluster, group: str, cards: Mapping[str, catalog.Support]
) -> Finding | None:
    for (old, older), (new, newer) in itertools.permutations(cards.items(), 2):
        if older.last and older.last < newer.first:
            cause = f"the {old} needs {older.last} or earlier, and the {new} {newer.first} or later"
        elif (older.modules, newer.modules) == ("proprietary", "open"):
            cause = f"the {old} needs the proprietary modules, and the {new} the open ones"
        else:
            continue
        message = f"no one driver runs all the GPUs of {group}: {cause}"
        place = cluster.place("nodes", group, "gpus")
        return error("driver-choice", message, "put these cards in different nodes", place)
    return None


def _driver_fits(
    cluster: Cluster, group: str, cards: Mapping[str, catalog.Support]
) -> Iterator[Finding]:
    driver = cluster.driver_of(group)
    for product, card in cards.items():
        if card.modules and driver.modules not in (None, card.modules):
            message = f"the {product} of {group} runs only on the {card.modules} modules"
            place = _driver_place(cluster, group, "modules")
            yield error("driver-choice", message, f"give that group modules: {card.modules}", place)
            return
    if driver.version is None:
        return
    branch, floor = int(driver.version[:3]), catalog.FIRST_OPEN_BRANCH * (driver.modules == "open")
    first = max(floor, *(card.first for card in cards.values()))
    last = min((card.last for card in cards.values() if card.last), default=None)
    if last and branch > last:
        product = next(name for name, card in cards.items() if card.last == last)
        cause = f"does not support the {product} of {group}, whose last branch is {last}"
        choice = f"{last} or earlier"
    elif branch < first:
        newest = [name for name, card in cards.items() if card.first == first]
        cause = f"is too old for the {newest[0]} of {group}" if newest else "has no open modules"
        choice = f"{first} or later"
    else:
        return
    if last and first > min(card.first for card in cards.values()):
        choice = f"{first} to {last}"
    message, place = f"driver {driver.version} {cause}", _driver_place(cluster, group, "version")
    yield error("driver-choice", message, f"give {group} a driver of branch {choice}", place)


def repository_keys(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for name, repository in cluster.packages.repositories.items():
        place = cluster.place("packages", "repositories", name, "key")
        try:
            text = read_text(repository.key.expanduser(), place) if repository.key else None
        except Refused as refusal:
            if refusal.findings[0].code != "not-text":
                yield from refusal.findings
                continue
            text = ""
        if text is not None and "BEGIN PGP PUBLIC KEY BLOCK" not in text:
            fix = "export it with `gpg --armor --export`"
            yield error("bad-value", "this file is not an ASCII-armoured public key", fix, place)


def package_folder(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """A build that is not there yet is only a warning, as `build-slurm` reads this model too."""
    packages, place = cluster.packages, cluster.place("packages", "folder")
    if packages.folder and packages.slurm != "schedmd":
        message = "the packages in folder have SchedMD's names"
        yield error("needs-other-field", message, "set packages.slurm: schedmd too", place)
    elif packages.folder:
        try:
            slurm_build.read(packages.folder, place, config.release)
        except Refused as refusal:
            yield refusal.findings[0]._replace(severity=Severity.WARNING)


def local_users(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    holders = {cluster.slurm.uid: "slurm", cluster.slurm.munge_uid: "munge", 65534: "nobody"}
    for name, user in cluster.users.items():
        holder = holders.setdefault(user.uid, name)
        if holder != name:
            message = f"{name} and {holder} both have UID {user.uid}"
            yield error("uid-conflict", message, "give each its own", cluster.place("users", name))


def folders(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    home = cluster.home
    for section, field, path in (
        ("home", "path", home and home.path),
        ("backup", "dir", cluster.backup.dir),
    ):
        if path and not is_own_folder(path):
            message, place = (
                f"{path} is the system's, or no plain path",
                cluster.place(section, field),
            )
            yield error("bad-value", message, "name a folder of its own", place)
    if home and home.export and home.server in cluster.all_hosts:
        message = f"{home.server} exports {home.path} itself, so export has no effect"
        yield error("bad-value", message, "remove it", cluster.place("home", "export"))


def periods(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    for section, field, seconds, least, most in (
        ("backup", "every", cluster.backup.every, 60, 366 * 86400),
        ("monitoring", "interval", cluster.monitoring.interval, 1, 60),
        ("monitoring", "idle_after", cluster.monitoring.idle_after, 1, 366 * 86400),
    ):
        if not least <= seconds <= most:
            message = f"{field} is not between {least} and {most} seconds"
            yield error("bad-value", message, "choose such a time", cluster.place(section, field))


def needs(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    """Fields that do nothing without another."""
    watch, login = cluster.monitoring, cluster.node_login
    limits_logins = cluster.node_login_needs_job or cluster.directory
    lacks: list[tuple[tuple[PathPart, ...], object, object, str]] = [
        (("time", "servers"), cluster.time.servers, cluster.time.chrony, "time.chrony"),
        (("node_login",), login.admins + login.admin_groups, limits_logins, "needs_job"),
        (("monitoring", "summary_in_output"), watch.summary_in_output, watch.sampler, "sampler"),
        (("monitoring", "dcgm_port"), watch.dcgm_port, watch.has_metrics, "prometheus"),
        (("monitoring", "sampler"), watch.sampler, config.has_database, "accounting"),
    ]
    for path, asked, met, other in lacks:
        if asked and not met:
            message = f"{path[-1]} does nothing without {other}"
            yield error("needs-other-field", message, f"set {other} too", cluster.place(*path))


def prometheus_host(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    host, place = cluster.monitoring.prometheus, cluster.place("monitoring", "prometheus")
    if host and host not in cluster.all_hosts:
        fix = did_you_mean(host, cluster.service_hosts, "for your own, set node_exporter instead")
        yield error("unknown-host", f"{host} is not a host of the cluster", fix, place)


def scrapers(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    watch = cluster.monitoring
    if watch.node_exporter and not (watch.prometheus or watch.scrapers or watch.textfile_dir):
        message = "no Prometheus is named, so the node exporters answer only on loopback"
        fix = "list your Prometheus's address under monitoring.scrapers"
        yield warning("needs-other-field", message, fix, cluster.place("monitoring"))


def second_backup_host(cluster: Cluster, config: SlurmConfig) -> Iterator[Finding]:
    host, place = cluster.backup.second_host, cluster.place("backup", "second_host")
    if host and host not in cluster.all_hosts:
        fix = did_you_mean(host, cluster.service_hosts, "for another host, set copy_to instead")
        yield error("unknown-host", f"{host} is not a host of the cluster", fix, place)
    elif host and host in (cluster.controllers.names[0], cluster.database_host):
        message = f"{host} makes the backups, so a copy there would be lost with them"
        yield error("bad-value", message, "name another host", place)


CHECKS = (
    one_machine,
    drivers,
    repository_keys,
    package_folder,
    local_users,
    folders,
    periods,
    needs,
    prometheus_host,
    scrapers,
    second_backup_host,
)
