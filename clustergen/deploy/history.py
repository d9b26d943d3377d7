"""The controller's record of applied models."""

import getpass
import json
import os
import socket
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json, Refused
from clustergen.fleet.remote import ask_primary
from clustergen.host.core.programs import run
from clustergen.host.slurm import applied_models
from clustergen.host.spec.applied import Ending, Origin, field_digests
from clustergen.host.wire import call
from clustergen.model.checks.services import certificates
from clustergen.model.cluster import Cluster
from clustergen.model.dump import as_data, to_yaml
from clustergen.model.loader import Site
from clustergen.planning.plan import Checkout
from clustergen.rendering.saving import save
from clustergen.rendering.slurm_files import read_script
from clustergen.textfile import read_text

_AUTHORITY = "directory-ca.pem"


def who() -> str:
    return f"{os.environ.get('SUDO_USER') or getpass.getuser()}@{socket.gethostname()}"


def _git(folder: Path, *words: str) -> list[str]:
    """Nothing, where there is no git or no repository."""
    done = run("git", "-C", str(folder), *words)
    return done.out.splitlines() if done.ok else []


def origin_of(cluster: Cluster) -> Origin:
    folder, root = cluster.folder, cluster.source.root
    if not (folder and root):
        return Origin(who())
    origin = Origin(who(), f"{socket.gethostname()}:{folder.resolve()}")
    commit = _git(folder, "rev-parse", "HEAD")
    if not (commit and _git(folder, "ls-files", "--", Path(root.file).name)):
        return origin
    edits = _git(folder, "--no-optional-locks", "status", "--porcelain", "-uno", "--", ".")
    return origin._replace(commit=commit[0], is_edited=bool(edits))


def _scripts(cluster: Cluster) -> dict[str, str]:
    scripts = {name: read_script(path.expanduser()) for name, path in cluster.files if path}
    keys = {name: one.key for name, one in cluster.packages.repositories.items() if one.key}
    scripts |= {f"{name}.asc": read_text(path.expanduser()) for name, path in keys.items()}
    if cluster.directory and cluster.directory.ca_file:
        scripts[_AUTHORITY] = certificates(read_text(cluster.directory.ca_file.expanduser()))
    return scripts


def checkout_of(cluster: Cluster) -> Checkout:
    origin, folder = origin_of(cluster), cluster.folder
    commits = _git(folder, "rev-list", "-n", "20000", "HEAD") if folder and origin.commit else ()
    return Checkout(origin, field_digests(as_data(cluster), _scripts(cluster)), frozenset(commits))


def record(site: Site, origin: Origin, ending: Ending, steps: Sequence[str]) -> None:
    model, scripts = as_data(site.cluster), _scripts(site.cluster)
    ask_primary(site.cluster, call(applied_models.record, origin, model, scripts, ending, steps))


def applied(cluster: Cluster, number: int | None = None) -> Json:
    return ask_primary(cluster, call(applied_models.applied, number))


def restore(cluster: Cluster, number: int | None, folder: Path) -> Json:
    """Writes an earlier model and its scripts into a folder, with today's way to the hosts."""
    chosen: Json | None = applied(cluster, number)["chosen"]
    if chosen is None:
        lacking = f"record {number}" if number else "other model that was applied whole"
        message = f"the controller has no {lacking}"
        raise Refused.of("no-such-record", message, "see `clustergen rollback --list`")
    model = {**json.loads(chosen["model"]), "ssh": as_data(cluster).get("ssh", {})}
    names = [name for name in chosen["scripts"] if name in type(cluster.files).model_fields]
    model["files"] = {name: name for name in names}
    for name, repository in model.get("packages", {}).get("repositories", {}).items():
        if f"{name}.asc" in chosen["scripts"] and "/" not in name:
            repository["key"] = f"{name}.asc"
            names.append(repository["key"])
    if _AUTHORITY in chosen["scripts"]:
        model["directory"]["ca_file"] = _AUTHORITY
        names.append(_AUTHORITY)
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        save(folder / name, chosen["scripts"][name].encode(errors="surrogateescape"))
    # Any other empty section, such as rest_api, turns its service on.
    text = to_yaml({key: its for key, its in model.items() if its or key not in ("files", "ssh")})
    save(folder / "cluster.yaml", text.encode())  # last: a model is there only if it is whole
    return chosen
