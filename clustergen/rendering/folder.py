"""Everything that a site needs to deploy, as one folder."""

import re
from pathlib import Path

import yaml

from clustergen.findings import Json
from clustergen.model.cluster import Cluster, paired
from clustergen.model.loader import Site, open_site
from clustergen.rendering import collection, output
from clustergen.rendering.desired import Desired, desired_state
from clustergen.rendering.inventory import Orders, inventory
from clustergen.rendering.jinja import fill
from clustergen.rendering.ssh_config import ssh_config


def site_files(desired: Desired, orders: Orders | None = None) -> dict[str, str]:
    cluster = desired.site.cluster
    addresses = {**(orders.addresses if orders else {}), **paired(cluster.addresses)}
    return {
        **desired.files,
        "inventory.yml": inventory(desired, orders),
        "ssh_config": ssh_config(cluster.ssh, addresses),
        "ansible.cfg": fill("ansible.cfg", collection=collection.FOLDER),
    }


def render(cluster: Cluster) -> dict[str, str]:
    """The site's files, by name. Raises Refused if `check` finds an error."""
    return site_files(desired_state(open_site(cluster)))


def due_plays(playbook: bytes, orders: Orders) -> list[Json]:
    """Without each play that is for one empty due_ group."""

    def is_idle(pattern: object) -> bool:
        group = re.fullmatch(r"due_(\w+)", str(pattern))
        return bool(group and not orders.due.get(group[1]))

    plays = yaml.load(playbook, yaml.CSafeLoader)
    return [play for play in plays if not is_idle(play.get("hosts"))]


def without_idle_plays(playbook: bytes, orders: Orders) -> bytes:
    """Ansible would still load the roles of a play that has no host."""
    kept = due_plays(playbook, orders)
    return yaml.dump(kept, Dumper=yaml.CSafeDumper, sort_keys=False).encode()


def write_desired(
    desired: Desired, folder: Path, force: bool = False, orders: Orders | None = None
) -> list[str]:
    texts = site_files(desired, orders)
    files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
    files |= collection.for_a_folder()
    if orders:
        files["site.yml"] = without_idle_plays(files["site.yml"], orders)
    output.replace_files(folder, files, force)
    return list(files)


def write_folder(site: Site, folder: Path, force: bool = False) -> list[str]:
    """The site's files, with the playbooks and the collection. Returns their names."""
    return write_desired(desired_state(site), folder, force)
