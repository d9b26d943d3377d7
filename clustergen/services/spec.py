"""How a role describes itself. Slurm's own roles use this too, and need only a part of it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from clustergen.findings import Finding, Json
from clustergen.host.spec.observed import Observation
from clustergen.host.wire import Call
from clustergen.model.cluster import Cluster
from clustergen.model.loader import Site
from clustergen.model.secrets import SecretSource, secret_sources
from clustergen.steps import Action, Due, Step

Groups = Mapping[str, Sequence[str]]  # the inventory's groups, with their hosts
Hosts = Callable[[Site, Groups], Iterable[str]]
Secrets = Mapping[str, str]  # a role's own, by their names
_Settings = TypeVar("_Settings")


class Expression(str):
    """Jinja that Ansible evaluates for each host. All other text reaches Ansible as text."""

    __slots__ = ()


def rendered(name: str) -> str:
    """Jinja for the text of a file in the rendered folder."""
    return f"lookup('ansible.builtin.file', inventory_dir ~ '/{name}', rstrip=false)"


def variables_of(role: str, settings: NamedTuple, public: Collection[str] | None = None) -> Json:
    """The role's variable for each field. With `public`, all other variables are private."""
    return {
        f"{'' if public is None or name in public else '__'}{role}_{name}": value
        for name, value in settings._asdict().items()
    }


def hosts_if(is_wanted: Callable[[Cluster], object], group: str = "slurm_managed") -> Hosts:
    """The hosts of a service that runs on one whole group, or on no host."""
    return lambda site, groups: groups[group] if is_wanted(site.cluster) else []


def where_users_work(groups: Groups) -> list[str]:
    """Where users submit jobs, and where those run."""
    return [*(groups["slurm_login"] or groups["slurm_controllers"]), *groups["slurm_compute"]]


def serving_controllers(site: Site, groups: Groups) -> list[str]:
    """Those that make backups and send notices when they are in charge."""
    return [*groups["slurm_controllers" if site.cluster.slurm.full_failover else "slurm_primary"]]


def mount_unit(path: str) -> str:
    """As `systemd-escape --path` names it."""
    escaped = re.sub(r"[^\w./]", lambda odd: f"\\x{ord(odd[0]):02x}", path.strip("/"))
    return f"{escaped.replace('/', '-')}.mount"


class Template(NamedTuple):
    """A file that a role writes from a template of its own."""

    source: str  # in the role's templates/, without .j2
    path: str  # on the host; {name} stands for one of the role's variables for the distribution
    name: str | None = None  # in the rendered folder, unless the text depends on the host
    item: str = ""  # the loop's item
    needs: str = ""  # only hosts with this get it: nftables, firewalld or selinux


def drop_in(unit: str, source: str = "clustergen.conf") -> Template:
    name = f"{unit}.d/clustergen.conf"
    return Template(source, f"/etc/systemd/system/{name}", f"units/{name}")


def own_unit(name: str) -> Template:
    return Template(name, f"/etc/systemd/system/{name}", f"units/{name}")


class Inputs(NamedTuple):
    """What a role is given. The roles carry this out, and compute nothing."""

    variables: Mapping[str, object] = {}
    templates: Sequence[Template] = ()
    copies: Mapping[str, str] = {}  # from a path on the hosts to a file of the rendered folder
    reads: Sequence[str] = ()  # other rendered files on which its work depends
    untracked: Mapping[str, object] = {}  # variables whose change does not make the role due
    # For `plan --diff`: what the templates read from __ROLE_info, and dry runs of the role's edits.
    host_values: Mapping[str, Call[object]] = {}
    edits: Sequence[Call[object]] = ()

    @property
    def files(self) -> list[str]:
        """The rendered files that it installs."""
        return [*self.copies.values(), *(one.name for one in self.templates if one.name)]


class Context(NamedTuple):
    site: Site
    groups: Groups
    files: Mapping[str, str]  # all that is rendered, but for the roles' own templates


class Secret(NamedTuple):
    """It is read on the admin's machine when the role runs, and is never rendered."""

    name: str  # of the role's variable, without the prefix
    field: str  # in the model, without _file or _env
    code: str = "bad-secret"  # of the finding when it cannot be used
    check: Callable[[str, Cluster], object] = lambda text, cluster: None  # raises Refused


class Checks(NamedTuple, Generic[_Settings]):
    """Functions of the service's file in host/services, and the settings that they are given."""

    settings: Callable[[Context], _Settings]
    needs: Callable[[_Settings, Secrets], Iterable[Finding]] | None = None  # before a change
    health: Callable[[_Settings], Iterable[Finding]] | None = None  # for `validate`


class Situation(NamedTuple):
    """What a service goes by when it adds to a plan."""

    site: Site
    groups: Groups
    seen: Observation
    due: Due

    def hosts_due(self, role: str) -> list[str]:
        """Without those from which the role is withdrawn."""
        own = ((host, work) for (host, its), work in self.due.items() if its == role)
        return [host for host, work in own if work.action is not Action.WITHDRAW]

    def still_open(self, role: str) -> list[str]:
        """Of those, the hosts on which the role's service still lets everyone in."""
        return [host for host in self.hosts_due(role) if role in self.seen.hosts[host].open_to_all]


class RoleSpec(NamedTuple):
    name: str  # of its receipt on the hosts, so it can never change
    group: str  # the inventory's group that it runs on
    part: str  # what `--only` calls it
    subject: str  # what a plan calls it
    inputs: Callable[[Context], Inputs] = lambda context: Inputs()
    hosts: Hosts | None = None  # of an optional service, which is withdrawn from all others
    renders_without_hosts: bool = False  # its files also serve a server of the site's own
    role: str = ""  # its folder in roles/, if that is not its name
    restarts: bool = False  # an update restarts or reloads a daemon of its own, which no job needs
    runs_host_code: bool = False  # so any new host code makes it due
    # The model's field that asks for it. `plan` and `validate` then check the service.
    field: str = ""
    checks: Checks[Any] | None = None

    secrets: Callable[[Cluster], Sequence[Secret]] = lambda cluster: ()
    secret_file: str = ""  # where the hosts store those
    key: str = ""  # the name of a key that all its hosts take from the controller

    slurm_keys: Sequence[str] = ()  # those of slurm.conf that work only once the role has run
    goes_with_slurm_conf: bool = False  # so `--nodes` leaves out no host that gets the new files
    is_the_same_everywhere: bool = False  # so `--nodes` leaves out no host that has the role
    slurm_part: str = ""  # the part of Slurm whose packages it installs
    installs_early: bool = False  # its packages are harmless before the role has configured them
    after_an_upgrade: Action | None = None  # of Slurm

    access_limit: tuple[str, str] | None = None  # a file, and the line that keeps strangers out
    shown_file: str = ""  # a file whose present text the plan needs
    # What it adds to a plan: hosts on which it is due for a reason that no receipt shows, nodes
    # that have to be empty for its change, and steps that the admin has to see.
    also_due: Callable[[Situation], Iterable[tuple[str, str]]] = lambda situation: ()
    drains: Callable[[Situation], Iterable[Step]] = lambda situation: ()
    steps: Callable[[Situation], Iterable[Step]] = lambda situation: ()
    steps_rank: int = 0  # steps with a lower rank are shown first
    restarts_slurmd: bool = False  # which reads the role's files only when it starts
    # The users whom its work on the controller will bring; None if they cannot be known before.
    new_users: Callable[[Cluster, Action], Collection[str] | None] = lambda cluster, action: ()

    @property
    def folder(self) -> str:
        return self.role or self.name

    @property
    def optional(self) -> bool:
        return self.hosts is not None

    def inputs_in(self, context: Context) -> Inputs:
        """A service that runs on no host is given nothing."""
        is_used = not self.optional or context.groups[self.group] or self.renders_without_hosts
        return self.inputs(context) if is_used else Inputs()

    def secret_sources(self, cluster: Cluster) -> dict[Secret, SecretSource]:
        """Those of its secrets that the model sets."""
        sources = secret_sources(cluster) if self.secret_file else {}
        return {one: sources[one.field] for one in self.secrets(cluster) if one.field in sources}
