"""Everything that a site needs to deploy, as one folder."""

import re
from pathlib import Path

import yaml

from clustergen.findings import Json
from clustergen.model.cluster import Cluster, paired
from clustergen.model.loader import Site, open_site
from clustergen.rendering import collection, output
from clustergen.rendering.desired import Desired, desired_state
from clustergen.rendering.inventory import PlaybookInputs, inventory
from clustergen.rendering.jinja import fill
from clustergen.rendering.ssh_config import ssh_config


def site_files(desired: Desired, inputs: PlaybookInputs | None = None) -> dict[str, str]:
    cluster = desired.site.cluster
    addresses = {**(inputs.addresses if inputs else {}), **paired(cluster.addresses)}
    return {
        **desired.files,
        "inventory.yml": inventory(desired, inputs),
        "ssh_config": ssh_config(cluster.ssh, addresses),
        "ansible.cfg": fill("ansible.cfg", collection=collection.FOLDER),
    }


def render(cluster: Cluster) -> dict[str, str]:
    """The site's files, by name. Raises Refused if `check` finds an error."""
    return site_files(desired_state(open_site(cluster)))


def due_plays(playbook: bytes, inputs: PlaybookInputs) -> list[Json]:
    """Without each play that is for one empty due_ group."""

    def is_idle(pattern: object) -> bool:
        group = re.fullmatch(r"due_(\w+)", str(pattern))
        return bool(group and not inputs.due.get(group[1]))

    plays = yaml.load(playbook, yaml.CSafeLoader)
    return [play for play in plays if not is_idle(play.get("hosts"))]


def without_idle_plays(playbook: bytes, inputs: PlaybookInputs) -> bytes:
    """Ansible would still load the roles of a play that has no host."""
    kept = due_plays(playbook, inputs)
    return yaml.dump(kept, Dumper=yaml.CSafeDumper, sort_keys=False).encode()


def write_desired(
    desired: Desired, folder: Path, force: bool = False, inputs: PlaybookInputs | None = None
) -> list[str]:
    texts = site_files(desired, inputs)
    files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
    files |= collection.for_a_folder()
    if inputs:
        files["site.yml"] = without_idle_plays(files["site.yml"], inputs)
    output.replace_files(folder, files, force)
    return list(files)


def write_folder(site: Site, folder: Path, force: bool = False) -> list[str]:
    """The site's files, with the playbooks and the collection. Returns their names."""
    return write_desired(desired_state(site), folder, force)
