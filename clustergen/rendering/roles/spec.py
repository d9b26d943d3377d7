"""The description of a role: its hosts, its variables, and what an update of it costs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.model.loader import Site
from clustergen.model.secrets import secret_sources

Groups = Mapping[str, Sequence[str]]  # the inventory's groups, with their hosts


class Expression(str):
    """Jinja that Ansible evaluates for each host. All other text reaches Ansible as text."""

    __slots__ = ()


def rendered(name: str) -> str:
    """Jinja for the text of a file in the rendered folder."""
    return f"lookup('ansible.builtin.file', inventory_dir ~ '/{name}', rstrip=false)"


def secret(prefix: str, file: Path | None, variable: str | None) -> dict[str, object]:
    """The variable `prefix`, read on the control machine when the role runs, and never rendered."""
    source = f"__{prefix}_source"
    if file:
        reading = f"lookup('clustergen.slurm.secret_file', {source})"
        return {source: str(file), prefix: Expression(reading)}
    if variable:
        return {source: variable, prefix: Expression(f"lookup('ansible.builtin.env', {source})")}
    return {}


def secret_variables(role: str, site: Site, names: Sequence[str]) -> dict[str, object]:
    sources = {name: one for name, one in secret_sources(site.cluster).items() if name in names}
    parts = (secret(f"{role}_{name}", one.file, one.variable) for name, one in sources.items())
    return {variable: value for part in parts for variable, value in part.items()}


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

    @property
    def files(self) -> list[str]:
        """The rendered files that it installs."""
        return [*self.copies.values(), *(one.name for one in self.templates if one.name)]


class Context(NamedTuple):
    site: Site
    groups: Groups
    files: Mapping[str, str]  # all that is rendered, but for the roles' own templates


class RoleSpec(NamedTuple):
    name: str  # of its receipt on the hosts, so it can never change
    group: str  # the inventory's group that it runs on
    part: str  # what `--only` calls it
    subject: str  # what a plan calls it
    inputs: Callable[[Context], Inputs] = lambda context: Inputs()
    # The hosts of a role that the model can leave out. It is withdrawn from all others.
    hosts: Callable[[Site, Groups], Iterable[str]] | None = None
    restarts: bool = False  # an update restarts or reloads a service of its own, which no job needs
    runs_host_code: bool = False  # so any new host code makes it due
    role: str = ""  # its folder in roles/, if that is not its name
    # The model's field that asks for it. `plan` and `validate` then try what it needs and does.
    field: str = ""
    key: str = ""  # the path of a key that all its hosts take from the controller
    secret_file: str = ""  # the path of the file in which it stores `secrets`
    secrets: Callable[[Site], Sequence[str]] = lambda site: ()  # names of `secret_sources`

    @property
    def folder(self) -> str:
        return self.role or self.name

    @property
    def optional(self) -> bool:
        return self.hosts is not None
