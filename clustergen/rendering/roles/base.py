"""The roles that come first: Slurm's commands, the NVIDIA driver and Slurm's files."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path

from clustergen import catalog
from clustergen.host.spec import declaration, settings
from clustergen.host.spec.driver import DriverSpec
from clustergen.host.spec.node_spec import has_switch_trays
from clustergen.host.system import hosts_file, sources
from clustergen.host.system.slurm_packages import CLIENT
from clustergen.host.wire import call
from clustergen.model import slurm_build
from clustergen.model.loader import Site
from clustergen.model.provisioning import ANY_DRIVER
from clustergen.rendering.slurm_files import SLURM_FILES
from clustergen.services.spec import Context, Expression, Inputs, RoleSpec, rendered
from clustergen.textfile import read_text

_PACKAGES_ON_HOSTS = "/usr/local/share/clustergen/slurm-packages"


def service_users(site: Site) -> dict[str, int]:
    slurm, user = site.cluster.slurm, site.config.settings.text("SlurmUser", "root")
    return {"munge": slurm.munge_uid} | {"slurm" if user == "root" else user: slurm.uid}


def _own_build(site: Site, folder: Path, with_index: bool) -> dict[str, object]:
    """With its index, preflight can try an installation before the packages are on the host."""
    build = slurm_build.read(folder, site.cluster.place("packages", "folder"), site.config.release)
    repository: dict[str, object] = {
        "name": "slurm-build",
        "url": f"file://{_PACKAGES_ON_HOSTS}",
        "suite": "./",
        "components": [],
        "key": read_text(folder / slurm_build.KEY),
    }
    if with_index:
        contents = {name: (folder / name).read_bytes() for name in build.index_files}
        index = {name: base64.b64encode(content).decode() for name, content in contents.items()}
        repository |= {"index": index, "built_for": [build.system, build.machine]}
    return repository


def repositories(site: Site, with_index: bool = False) -> list[dict[str, object]]:
    folder = site.cluster.packages.folder
    named = [
        {**one.model_dump(), "name": name, "key": one.key and read_text(one.key.expanduser())}
        for name, one in site.cluster.packages.repositories.items()
    ]
    return [*named, _own_build(site, folder.expanduser(), with_index)] if folder else named


def _slurm_base(context: Context) -> Inputs:
    site, folder = context.site, context.site.cluster.packages.folder
    own = repositories(site)
    variables = {
        "slurm_base_users": service_users(site),
        "slurm_base_repositories": own,
        "clustergen_host_slurm_build": site.cluster.packages.slurm,
    }
    # Each build has a key of its own, which makes the role due. The folder's path must not.
    copied = {"slurm_base_package_folder": str(folder.expanduser())} if folder else {}
    return Inputs(variables, untracked=copied, edits=[call(sources.try_repositories, own)])


def drivers(site: Site, hosts: Iterable[str]) -> dict[DriverSpec, list[str]]:
    """These GPU nodes, by the driver that they should have."""
    chosen, found = set(hosts), dict[DriverSpec, list[str]]()
    for line in site.config.nodes:
        if line.declared and (own := [host for host in line.hosts if host in chosen]):
            driver, cards = site.cluster.driver_of(line.group), line.declared.cards
            products = {card.product for card in cards}
            only = next(filter(None, map(catalog.only_modules, sorted(products, key=str))), None)
            asked = (driver.version, driver.modules, driver.cuda)
            version, modules, cuda = (None,) * 3 if driver.version == ANY_DRIVER else asked
            new = modules or only or "proprietary"
            # A rack-scale system runs Fabric Manager on its switch trays.
            manager = line.declared.nvswitch and not any(map(has_switch_trays, products))
            supports = [catalog.widest_support(product) for product in products]
            first = max((support.first for support in supports), default=0) or None
            last = min((support.last for support in supports if support.last), default=None)
            branches = (None, None) if version else (first, last)
            wanted = DriverSpec(version, modules, new, cuda, manager, *branches)
            found.setdefault(wanted, []).extend(own)
    return found


def slurm_confs(context: Context) -> dict[str, str]:
    """From a path on the hosts to its name in the rendered folder."""
    config, is_production = context.site.config, context.site.cluster.is_production
    # An import that saw no such file leaves those on the hosts alone.
    unsaid = (
        {} if is_production else {"gres.conf": not config.gres, "cgroup.conf": not config.cgroup}
    )
    names = (name for name in SLURM_FILES if name in context.files and not unsaid.get(name))
    return {f"/etc/slurm/{name}": name for name in names}


def scripts(context: Context) -> dict[str, str]:
    names = (name for name in context.files if name.startswith("scripts/"))
    return {f"/etc/slurm/{name.removeprefix('scripts/')}": name for name in names}


def controller_files(copies: Mapping[str, str]) -> list[str]:
    """The paths of those among the installed files that slurmctld loads."""
    return [path for path, name in copies.items() if name in SLURM_FILES or name.endswith(".lua")]


def config_texts(
    copies: Mapping[str, str], files: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """By path: those of Slurm's files that a configless node fetches, and the role's others."""
    confs = {path: files[name] for path, name in copies.items() if name in SLURM_FILES}
    return confs, {path: files[name] for path, name in copies.items() if path not in confs}


def _slurm_config(context: Context) -> Inputs:
    confs = slurm_confs(context)
    others = {**scripts(context), declaration.PATH: "hardware.json", settings.PATH: "site.json"}
    if "limits.conf" in context.files:
        others["/etc/security/limits.d/clustergen.conf"] = "limits.conf"
    variables = {
        "slurm_config_files": {path: Expression(rendered(n)) for path, n in confs.items()},
        "slurm_config_other_files": {path: Expression(rendered(n)) for path, n in others.items()},
        "slurm_config_configless": Expression("inventory_hostname in groups.slurm_configless"),
        "slurm_config_hosts": Expression(
            "lookup('ansible.builtin.file', inventory_dir ~ '/hosts')"
        ),
    }
    edit = call(hosts_file.write, context.files["hosts"].rstrip(), dry_run=True)
    return Inputs(variables, copies=confs | others, reads=["hosts"], edits=[edit])


SPECS = (
    RoleSpec(
        "slurm_base",
        group="slurm_managed",
        part="base",
        subject="clustergen's code and Slurm's commands",
        inputs=_slurm_base,
        runs_host_code=True,
        slurm_part=CLIENT,
    ),
    # Its variables differ by node group, so they come from `drivers`.
    RoleSpec("nvidia_driver", group="slurm_gpu", part="driver", subject="the NVIDIA driver"),
    RoleSpec(
        "slurm_config",
        group="slurm_managed",
        part="slurm",
        subject="Slurm's files",
        inputs=_slurm_config,
    ),
)
