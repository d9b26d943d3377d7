"""Cluster: the whole declaration."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, PrivateAttr

from clustergen import hostlist
from clustergen.findings import Place
from clustergen.model import values as v
from clustergen.model.access import Directory, LoginLimits, RestApi
from clustergen.model.accounts import Account, Qos
from clustergen.model.elastic import DynamicNodes, PowerSaving
from clustergen.model.firewall import Firewall
from clustergen.model.hardware import GpuType, HostException, NodeGroup
from clustergen.model.health import Health, Repair
from clustergen.model.job_services import Containers, MountOrSource, PrivateTmp
from clustergen.model.monitoring import Alerts, IdleJobs, Monitoring, Notices
from clustergen.model.provisioning import (
    Backup,
    Driver,
    DriverOrVersion,
    Home,
    Module,
    ModuleName,
    NodeLogin,
    Offboarding,
    Packages,
    Time,
    User,
)
from clustergen.model.rates import Rates
from clustergen.model.reservations import Reservation
from clustergen.model.scheduling import NodeSet, Partition, Priority
from clustergen.model.site import Accounting, Files, Slurm, Ssh
from clustergen.model.source import PathPart, Source
from clustergen.model.topology import NamedTopology, Topology

FORMAT = 1


def _format(value: object) -> int:
    text = v.scalar(value, str(FORMAT))
    if text.lstrip("0") != str(FORMAT):
        fix = f"this clustergen reads format {FORMAT}; a later format needs a later clustergen"
        raise v.Mistake(f"{v.shown(text)} is not known", fix, "unknown-format")
    return FORMAT


_ClusterName = Annotated[
    str,
    v.matching(r"[a-z0-9_][a-z0-9_.-]{0,39}", "a name", "use up to 40 of a-z, 0-9, '-', '_', '.'"),
]


class Cluster(v.Section):
    """A Slurm GPU cluster. Building one checks each value; `check` checks them together."""

    format: Annotated[int, v.parsed(_format, "integer")] = v.optional(
        FORMAT, "The version of this file's format."
    )
    name: _ClusterName = Field(description="Slurm's ClusterName.")
    slurm: Slurm = Field(description="The release, and keys passed through to its files.")
    controllers: v.Hosts = Field(description="The first is the primary, the rest are backups.")
    login: v.Hosts | None = v.unset("Hosts with Slurm's commands and no daemon.")
    accounting: Annotated[Accounting, v.short_form(Accounting | bool)] = v.optional(
        Accounting, "Runs slurmdbd and its database. Default: on."
    )
    addresses: dict[v.Hosts, v.Addresses] = v.optional(
        dict, "Hostlist to addresses, paired in order. Default: DNS."
    )
    hostnames: dict[v.Hosts, v.Hosts] = v.optional(
        dict, "What `hostname -s` says, where it is not Slurm's name."
    )
    ssh: Ssh = v.optional(Ssh, "How the hosts are reached.")
    gpu_types: dict[v.Name, GpuType] = v.optional(
        dict, "Types beyond the built-in ones, or in their place."
    )
    nodes: dict[v.Name, NodeGroup] = v.optional(dict, "Groups of identical compute nodes, by name.")
    exceptions: dict[v.Host, HostException] = v.optional(
        dict, "Hosts that differ from their group, by host name."
    )
    dynamic_nodes: DynamicNodes | None = v.unset("Nodes that join by themselves.")
    power_saving: PowerSaving = v.optional(PowerSaving, "Idle nodes are powered down.")
    node_sets: dict[v.Name, NodeSet] = v.optional(
        dict, "Slurm's NodeSet lines, for partitions to name."
    )
    partitions: dict[v.Name, Partition] = v.optional(dict, "The partitions, by name.")
    priority: Priority = v.optional(Priority, "The order of pending jobs.")
    qos: dict[v.DatabaseName, Qos] = v.optional(dict, "The QOS, by name.")
    accounts: dict[v.DatabaseName, Account] = v.optional(dict, "Slurm's accounts, by name.")
    rates: Rates = v.optional(Rates, "The prices for the charges in `report`.")
    topology: Topology = v.optional(Topology, "Which nodes are close to each other in the network.")
    topologies: dict[v.Name, NamedTopology] = v.optional(
        dict, "Several shapes in its place, for partitions to choose."
    )
    licenses: dict[v.Name, v.Positive] = v.optional(dict, "How many there are of each license.")
    files: Files = v.optional(Files, "The site's own scripts.")
    driver: DriverOrVersion = v.optional(Driver, "The NVIDIA driver of the GPU nodes.")
    packages: Packages = v.optional(Packages, "Where the hosts get their packages.")
    backup: Annotated[Backup, v.short_form(Backup | bool)] = v.optional(
        Backup, "Backups of the database and of slurmctld's state. Default: on."
    )
    users: dict[v.UnixName, User] = v.optional(dict, "Local users, for a site with no directory.")
    node_login: NodeLogin = v.optional(NodeLogin, "Who can log in to a compute node, and when.")
    offboarding: Offboarding = v.optional(
        Offboarding, "What a user or host loses on leaving the model."
    )
    home: Home | None = v.unset("Serves or mounts the users' homes over NFS.")
    time: Time = v.optional(Time, "Keeps the hosts' clocks in step.")
    firewall: Annotated[Firewall, v.short_form(Firewall | bool)] = v.optional(
        Firewall, "Keeps other hosts from Slurm's ports. Default: off."
    )
    modules: dict[ModuleName, Module] = v.optional(dict, "Lmod's modulefiles, by name and version.")
    directory: Directory | None = v.unset("Users and groups from LDAP, by SSSD.")
    login_limits: LoginLimits = v.optional(LoginLimits, "What one user may take of a login host.")
    rest_api: Annotated[RestApi, v.short_form(RestApi | bool)] | None = v.unset(
        "Runs slurmrestd, with JWT tokens. Default: off."
    )
    containers: Containers = v.optional(Containers, "Lets jobs run rootless containers.")
    mpi: v.Flag = v.optional(False, "Open MPI, started by srun through PMIx.")
    private_tmp: Annotated[PrivateTmp, v.short_form(PrivateTmp | bool)] | None = v.unset(
        "Each job gets its own /tmp and /dev/shm. Default: off."
    )
    mounts: dict[v.HostPath, MountOrSource] = v.optional(
        dict, "Shared file systems that exist, by mount point."
    )
    reservations: dict[v.Name, Reservation] = v.optional(
        dict, "By name. Those made with scontrol are left alone."
    )
    health: Health = v.optional(Health, "Which faults drain a node, and the deep tests.")
    monitoring: Monitoring = v.optional(
        Monitoring, "Measures the use of the GPUs, and exports metrics."
    )
    idle_jobs: IdleJobs | None = v.unset("Warns of jobs whose GPUs sit idle, and can cancel them.")
    repair: Annotated[Repair, v.short_form(Repair | bool)] | None = v.unset(
        "Resets or reboots a node whose GPU has failed, with nobody there. Default: off."
    )
    notices: Notices = v.optional(Notices, "Sends mail about jobs, and notices to a webhook.")

    _source: Source = PrivateAttr(default_factory=Source)
    _deputy: str | None = PrivateAttr(None)

    @property
    def source(self) -> Source:
        return self._source

    def place(self, *path: PathPart) -> Place | None:
        return self._source.place(*path)

    @property
    def folder(self) -> Path | None:
        root = self._source.root
        return Path(root.file).absolute().parent if root else None

    def hosts_of(self, group: str) -> v.Hostlist:
        return self.nodes[group].hosts or v.Hostlist(group)

    def hosts_among(self, names: Iterable[str]) -> list[str]:
        """Each host once, where a name may be a host's or a node group's."""
        hosts = (h for n in names for h in (self.hosts_of(n).names if n in self.nodes else [n]))
        return list(dict.fromkeys(hosts))

    def qos_of(self, name: str) -> list[str]:
        """An account that lists no QOS has those of the account above it, or else normal."""
        for _ in self.accounts:  # the parents may form a loop, which a check names
            if not (account := self.accounts.get(name)):
                break
            if account.qos:
                return account.qos
            name = account.parent or ""
        return ["normal"]

    def driver_of(self, group: str) -> Driver:
        own = self.nodes[group].driver
        return self.driver.model_copy(update=own.model_dump(exclude_none=True) if own else {})

    @property
    def is_production(self) -> bool:
        return self.slurm.defaults == "production"

    @property
    def has_budgets(self) -> bool:
        return any(account.budget for account in self.accounts.values())

    @property
    def has_terms(self) -> bool:
        """Whether something in the accounts changes with the date."""
        members = (one for account in self.accounts.values() for one in account.users.values())
        return self.has_budgets or any(
            one.until or any(grant.until for grant in one.qos.values()) for one in members
        )

    @property
    def has_backups(self) -> bool:
        return self.backup.enabled is not False

    @property
    def node_login_needs_job(self) -> bool:
        """By default, wherever pam_slurm_adopt has a node to guard and can work."""
        if self.node_login.needs_job is not None:
            return self.node_login.needs_job
        conf = {key.lower(): str(value).lower() for key, value in self.slurm.conf.items()}
        in_cgroups = all("cgroup" in conf.get(k, "cgroup") for k in ("proctracktype", "taskplugin"))
        flags = conf.get("prologflags", "")
        can_contain = flags != "none" and "nohold" not in flags
        services = set(self.service_hosts)
        groups = (name for name, group in self.nodes.items() if group.managed)
        has_nodes = any(not services.issuperset(self.hosts_of(name).names) for name in groups)
        return self.is_production and in_cgroups and can_contain and has_nodes

    @property
    def acting_controller(self) -> str:
        """The one that clustergen's commands work through."""
        return self._deputy or self.controllers.names[0]

    def with_acting_controller(self, host: str) -> "Cluster":
        copy = self.model_copy()
        copy._deputy = host
        return copy

    @property
    def alerts(self) -> Alerts | None:
        alerts = self.monitoring.alerts
        return alerts if alerts and alerts.enabled else None

    @property
    def rest_api_host(self) -> str | None:
        api = self.rest_api
        return (
            (api.host or next(iter(self.controllers.names), None)) if api and api.enabled else None
        )

    @property
    def private_tmp_dir(self) -> str | None:
        return self.private_tmp.dir if self.private_tmp and self.private_tmp.enabled else None

    @property
    def database_host(self) -> str | None:
        if not self.accounting.enabled:
            return None
        return self.accounting.host or next(iter(self.controllers.names), None)

    @property
    def service_hosts(self) -> list[str]:
        """Controllers, the slurmdbd host and login hosts."""
        login = self.login.names if self.login else []
        hosts = (*self.controllers.names, self.database_host, *login)
        return [host for host in dict.fromkeys(hosts) if host]

    @property
    def servers(self) -> set[str]:
        """The hosts whose reboot would disturb more than their own jobs."""
        return {
            *self.service_hosts,
            *([self.home.server] if self.home and self.home.server else ()),
        }

    @property
    def all_hosts(self) -> list[str]:
        compute = (host for group in self.nodes for host in self.hosts_of(group).names)
        return list(dict.fromkeys((*self.service_hosts, *compute)))


def paired(table: dict[v.Hostlist, v.Hostlist]) -> dict[str, str]:
    """`addresses` or `hostnames`, host by host."""
    return {
        host: value
        for hosts, values in table.items()
        for host, value in zip(hosts.names, values.names, strict=False)
    }


def address_table(values: dict[str, str]) -> dict[str, str]:
    """The reverse of `paired`: one entry for each run of hosts."""
    table, names = {}, iter(values)
    for _, first, last in hostlist.runs(values):
        hosts = [next(names) for _ in range(int(last or 0) - int(first or 0) + 1)]
        table[hostlist.fold(hosts)] = hostlist.fold(values[host] for host in hosts)
    return table


def reachable_names(cluster: Cluster) -> dict[str, str]:
    """Each host's address, or else its name in DNS."""
    names = {**paired(cluster.hostnames), **paired(cluster.addresses)}
    return {host: names.get(host, host) for host in cluster.all_hosts}
