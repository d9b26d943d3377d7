"""Decides what to build, builds it only once, and puts it into the admin's folder."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from clustergen.build import clean_root
from clustergen.build import source as sources
from clustergen.build.clean_root import Watcher
from clustergen.build.source import Source
from clustergen.findings import Place, Refused
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.system import distribution
from clustergen.host.wire import call
from clustergen.model import slurm_build
from clustergen.model.cluster import Cluster
from clustergen.model.slurm_build import RECORD, Build
from clustergen.rendering.saving import save, writing
from clustergen.sysroot.cache import cached
from clustergen.sysroot.systems import EL, SYSTEMS, System

_FIRST_WITH_DEBS = "23.11"


class Outcome(NamedTuple):
    build: Build
    compiled: bool  # False if an earlier build was used


def system_of_the_hosts(cluster: Cluster) -> System:
    """The primary controller stands for all. Preflight names a host that differs."""
    head = cluster.controllers.names[0]
    outcome = ask(Connection.to(cluster), {head: call(distribution.platform)}, 60)[head]
    if not isinstance(outcome, Reply):
        raise Refused(outcome._replace(fix="name the hosts' system with --system"))
    system, machine = outcome.answer
    if machine != os.uname().machine:
        message = f"it is {machine}, and this machine is {os.uname().machine}"
        fix = "run build-slurm on a machine of the hosts' architecture"
        raise Refused.of("slurm-build", message, fix, nodes=[head])
    return SYSTEMS[system]


def require_root() -> None:
    if os.geteuid():
        message = "a clean root to build in can only be made by root"
        raise Refused.of("slurm-build", message, "run it with sudo")


def _check_source(source: Source, system: System, release: str | None) -> None:
    place = Place(str(source.path))
    if release and not source.version.startswith(release):
        message = f"this is Slurm {source.version}, and the model is for {release}"
        raise Refused.of("slurm-source", message, "make slurm.version and it agree", place)
    if system.family != EL and not source.has_debian_packaging:
        message = f"Slurm {source.version} has no packaging for {system.title}"
        raise Refused.of("slurm-source", message, f"use {_FIRST_WITH_DEBS} or later", place)


def _earlier_files(output: Path) -> list[str]:
    """What an earlier build left there. Every other file is the admin's, and is refused."""
    try:
        ours = [*json.loads((output / RECORD).read_bytes())["files"], RECORD]
    except (OSError, ValueError, KeyError, TypeError):
        ours = []
    there = [str(path.relative_to(output)) for path in output.rglob("*") if not path.is_dir()]
    if foreign := [name for name in there if name not in ours and not Path(name).match(".*")]:
        message = f"it holds {foreign[0]}, and apply would copy that to every host"
        raise Refused.of("would-overwrite", message, "choose a new folder", Place(str(output)))
    return [name for name in there if name in ours]


def _whole_build(output: Path, recipe: str) -> Build | None:
    with contextlib.suppress(Refused):
        build = slurm_build.read(output)
        is_whole = all(sources.sha256_of(output / n) == digest for n, digest in build.files.items())
        return build if is_whole and build.recipe == recipe else None
    return None


def _deliver(build: Build, kept: Path, output: Path, earlier: list[str]) -> None:
    """Until the end, the record names both builds' files, so that a second try knows its own."""
    with writing(output):
        output.mkdir(parents=True, exist_ok=True)
        save(output / RECORD, json.dumps({"files": [*earlier, *build.files]}).encode())
        for name in build.files:
            (output / name).parent.mkdir(exist_ok=True)
            save(output / name, (kept / name).read_bytes())
        for name in set(earlier).difference(build.files, [RECORD]):
            (output / name).unlink()
        save(output / RECORD, json.dumps(build._asdict(), indent=1).encode())


def make(
    tarball: Path, system: System, release: str | None, output: Path, watcher: Watcher
) -> Outcome:
    source, machine = sources.read(tarball), os.uname().machine
    _check_source(source, system, release)
    inputs = (source.sha256, system.name, machine, clean_root.script_for(system).read_text())
    recipe, earlier = hashlib.sha256(repr(inputs).encode()).hexdigest(), _earlier_files(output)
    if present := _whole_build(output, recipe):
        return Outcome(present, compiled=False)
    require_root()
    with writing(output):  # now, and not after the build
        output.mkdir(parents=True, exist_ok=True)
    compiled = False

    def compile_into(draft: Path) -> None:
        nonlocal compiled
        clean_root.build(system, source, draft, watcher)
        compiled = True

    kept = cached(f"slurm-{system.name}", recipe, compile_into)
    paths = sorted(path for path in kept.rglob("*") if path.is_file())
    files = {str(path.relative_to(kept)): sources.sha256_of(path) for path in paths}
    build = Build(source.version, system.name, machine, recipe, files)
    _deliver(build, kept, output, earlier)
    return Outcome(build, compiled)
