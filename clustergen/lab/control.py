"""`lab up` and `lab down`, a host's power, and faults in its hardware."""

import contextlib
import dataclasses
import ipaddress
import itertools
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import BadUsage, Json, Place, Refused, did_you_mean
from clustergen.lab import access, cgroups, directory, image, registry, requirements
from clustergen.lab.fit import SHARED, fit, system_for
from clustergen.lab.hardware import machine_for
from clustergen.lab.host.machine import ALL_FAULTS
from clustergen.lab.host_setup import GATEWAY, Host
from clustergen.model import slurm_build
from clustergen.model.amend import amended
from clustergen.model.cluster import Cluster, address_table, paired
from clustergen.model.dump import as_data, to_yaml
from clustergen.model.loader import Site, open_site
from clustergen.model.provisioning import Packages
from clustergen.rendering.saving import save
from clustergen.sysroot import mirror
from clustergen.sysroot.systems import DEBIAN, SYSTEMS, System
from clustergen.textfile import read_text

_OTHER_FILES = r"(?m)^(include|users_file) *:"
_HEADER = "# A clustergen lab's model. The GPUs of its hosts are simulated.\n"
_MIB_A_HOST = 600


class Options(NamedTuple):
    max_hosts: int | None = None
    release: str | None = None
    preinstall: bool = False
    owner: int = 0  # a process with whose end the lab ends
    system: System | None = None
    packages: Path | None = None  # from `build-slurm`, in the place of the model's


class Lab(NamedTuple):
    site: Site
    hosts: list[str]
    notes: list[str]
    system: System


def _room() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
    return max(min(memory // 2 // _MIB_A_HOST, 6 * (os.cpu_count() or 1)), 2)


def _addresses(hosts: Sequence[str], known: Mapping[str, str]) -> dict[str, str]:
    first = ipaddress.ip_address(GATEWAY) + 1 + len(known)
    new = {host: str(first + n) for n, host in enumerate(h for h in hosts if h not in known)}
    return {host: known.get(host) or new[host] for host in hosts}


def _people(cluster: Cluster) -> tuple[dict[str, int], dict[str, list[str]]]:
    """The model's users. It does not say who is in a Unix group, so each gets one member."""
    groups = [group for account in cluster.accounts.values() for group in account.groups]
    groups += [
        group for partition in cluster.partitions.values() for group in partition.allow_groups
    ]
    members = {group: [f"{group}_member"] for group in groups}
    names = [cluster.ssh.user or "root", *(u for a in cluster.accounts.values() for u in a.users)]
    names += [member for listed in members.values() for member in listed]
    taken = {user.uid for user in cluster.users.values()}  # these are left for apply to create
    names = [name for name in dict.fromkeys(names) if name not in cluster.users or name == names[0]]
    free = (uid for uid in itertools.count(2000) if uid not in taken)
    return {n: cluster.users[n].uid if n in cluster.users else next(free) for n in names}, members


def _hosts(site: Site, folder: Path, root: Path) -> Iterator[Host]:
    cluster, (users, groups) = site.cluster, _people(site.cluster)
    hostnames, library = paired(cluster.hostnames), image.library()
    state = [cluster.slurm.state_dir] if cluster.slurm.state_dir else []
    blocks = [record for record in site.config.topology if "BlockName" in record]
    block_of = {host: n for n, record in enumerate(blocks) for host in record.hostlist("Nodes")}
    admin, port = cluster.ssh.user or "root", cluster.ssh.port or 22
    mounted = [m.source for m in cluster.mounts.values() if m.source.startswith(SHARED)]
    mounted += [path for path in [cluster.backup.copy_to] if path and path.startswith(SHARED)]
    listed = {name: uid for name, uid in users.items() if cluster.directory and name != admin}
    local = {name: uid for name, uid in users.items() if name not in listed}
    for name, address in paired(cluster.addresses).items():
        line = site.config.line_of.get(name)
        declared = line and line.declared
        machine = (
            machine_for(name, line, declared, block_of.get(name)) if line and declared else None
        )
        yield Host(
            name=name,
            hostname=hostnames.get(name, name),
            address=address,
            port=port,
            image=str(root),
            library=str(library),
            keys=str(folder / "keys"),
            admin=admin,
            users=local,
            groups={} if cluster.directory else groups,
            shared=["/home", *mounted, *(state if name in cluster.controllers.names else [])],
            machine=dataclasses.asdict(machine) if machine else None,
            directory_users=listed,
        )


def _directory_host(site: Site, like: Host, say: Callable[[str], None]) -> Host:
    return like._replace(
        name=directory.NAME,
        hostname=directory.NAME,
        address=directory.ADDRESS,
        image=str(image.root(SYSTEMS["debian-13"].suite, directory.PACKAGES, say)),
        shared=[],
        machine=None,
        files=directory.files(Path(like.keys), like.directory_users, _people(site.cluster)[1]),
    )


@contextlib.contextmanager
def _started(folder: Path, owner: int) -> Iterator[None]:
    """A new lab, which ends again unless the block finishes."""
    command = [sys.executable, "-P", "-m", "clustergen.lab.supervisor", str(folder), str(owner)]
    if not cgroups.v1_hierarchies() and Path("/run/systemd/system").exists():
        command = ["systemd-run", "--quiet", "--scope", "--property=Delegate=yes", *command]
    with (folder / "lab.log").open("w") as log:
        source, sink = os.pipe()
        subprocess.run(
            ["setsid", "--fork", *command],
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=log,
            cwd="/",
        )
    os.close(sink)
    with os.fdopen(source) as said:
        if not said.readline():
            last = (folder / "lab.log").read_text().strip()[-800:]
            fix = "fix the cause that is named here, and run `lab up` again"
            raise Refused.of("lab-failed", f"the lab did not start: {last}", fix)
    with socket.socket(socket.AF_UNIX) as hold:
        access.send(hold, folder, {"hold": True})
        try:
            yield
        except BaseException:
            down(folder)
            raise
        hold.sendall(b"keep")


def _claim_folder(folder: Path) -> None:
    for name in ("cluster.yaml", "ssh_config"):
        if (folder / name).exists() and not (folder / "keys/host_key").exists():
            message = "this file does not belong to a lab, and `lab up` would overwrite it"
            raise Refused.of(
                "would-overwrite", message, "choose a new folder", Place(str(folder / name))
            )
    folder.mkdir(parents=True, exist_ok=True)


def _write_model(folder: Path, data: Json) -> Site:
    site = open_site(Cluster.model_validate(data, context={"folder": folder}))
    text = to_yaml({**as_data(site.cluster), "ssh": data["ssh"]})
    save(folder / "cluster.yaml", (_HEADER + text).encode())
    return site


def _amend_model(cluster: Cluster, data: Json) -> Site | None:
    """Where a lab's own model only lacks addresses, the admin's text and other files stay."""
    folder, addresses = cluster.folder, paired(cluster.addresses)
    fitted = Cluster.model_validate(data, context={"folder": folder})
    new = {host: one for host, one in paired(fitted.addresses).items() if host not in addresses}
    is_same = as_data(fitted) | {"addresses": None} == as_data(cluster) | {"addresses": None}
    if not (folder and is_same and paired(fitted.addresses) == addresses | new):
        return None
    path = folder / "cluster.yaml"
    try:
        if new:
            save(path, amended(path, {"addresses": address_table(new)}))
    except Refused:
        return None
    return open_site(fitted)


def _choose(cluster: Cluster, options: Options, known: str | None) -> tuple[System, str]:
    """The hosts' system and the release of Slurm. A lab that is up keeps its system."""
    built = cluster.packages.folder and slurm_build.read(cluster.packages.folder)
    named = options.system or (SYSTEMS[known] if known else None)
    system = named or system_for(cluster, options.release, built.system if built else None)
    if built and built.system != system.name:
        message = f"these packages are for {built.system}, and the lab is to be {system.name}"
        fix = f"run `clustergen build-slurm --system {system.name}`"
        raise Refused.of("slurm-build", message, fix, Place(str(cluster.packages.folder)))
    return system, built.release if built else options.release or cluster.slurm.version


def up(cluster: Cluster, folder: Path, options: Options, say: Callable[[str], None]) -> Lab:
    """In a lab that is up, this boots the hosts that are new or were powered off."""
    if lacking := requirements.missing():
        raise Refused(*lacking)
    folder = folder.resolve()
    registry.sweep()
    running, record = registry.is_running(registry.record_of(folder)), folder / "system"
    if options.packages:
        own_build = Packages(slurm="schedmd", folder=options.packages)
        cluster = cluster.model_copy(update={"packages": own_build})
    was_chosen = running and record.exists()
    system, release = _choose(cluster, options, record.read_text() if was_chosen else None)
    if system.family != DEBIAN:  # even with an image, the hosts could install nothing
        mirror.require_reachable(system)
    most, is_its_own = options.max_hosts or _room(), cluster.folder == folder
    data, notes = fit(cluster, most, release, system, is_its_own)
    _claim_folder(folder)
    own = {key: value for key in ("user", "port", "sudo") if (value := getattr(cluster.ssh, key))}
    data["ssh"] = {"user": "root", **own, **access.write_access(folder, cluster.ssh.port or 22)}
    if cluster.directory and not (is_its_own and directory.ADDRESS in cluster.directory.url[0]):
        data["directory"] = directory.section(folder / "keys")
        notes.append(f"a slapd on the host {directory.NAME} stands in for the directory")
    known = access.ask_init(folder, {})["addresses"] if running else {}
    data["addresses"] = address_table(_addresses(Cluster.model_validate(data).all_hosts, known))
    has_other_files = is_its_own and re.search(_OTHER_FILES, read_text(folder / "cluster.yaml"))
    site = _amend_model(cluster, data) if has_other_files else None
    if has_other_files and not site:
        notes.append("cluster.yaml is rewritten, and now holds what include and users_file named")
    site = site or _write_model(folder, data)
    if options.system:
        save(record, system.name.encode())
    elif not running:
        record.unlink(missing_ok=True)
    extra = image.BESIDE_SLURM if cluster.packages.folder else image.slurm_packages(system)
    root = image.root(system.suite, extra if options.preinstall else (), say)
    hosts = list(_hosts(site, folder, root))
    others = [_directory_host(site, hosts[0], say)] if cluster.directory else []
    say(f"booting {len(hosts) + len(others)} hosts")
    with contextlib.nullcontext() if running else _started(folder, options.owner):
        access.ask_init(folder, {"boot": [host._asdict() for host in (*others, *hosts)]})
    return Lab(site, [host.name for host in hosts], notes, system)


def down(folder: Path) -> bool:
    """Returns whether a lab was up. Its folder stays: the model there may have been edited."""
    record = registry.record_of(folder)
    was_up = registry.is_running(record)
    if was_up:
        with contextlib.suppress(BadUsage):  # it is on its way down already
            access.ask_init(folder, {"down": True})
    deadline = time.monotonic() + 120
    while registry.is_running(record):
        if time.monotonic() > deadline:
            raise Refused.of("lab-failed", "the lab did not end", f"see {folder}/lab.log")
        time.sleep(0.05)
    registry.sweep()
    return was_up


def stop(folder: Path, host: str, force: bool) -> None:
    """Returns once the host is off. `force` stops no service first, as in a power cut."""
    command = [*access.ssh_command(folder, host), f"systemctl poweroff{' --force' * 2 * force}"]
    subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    access.ask_init(folder, {"stopped": host})


def start(folder: Path, host: str) -> None:
    """Returns once its sshd answers."""
    access.require_host(folder, host)
    access.ask_init(folder, {"start": host})


def wipe(folder: Path, host: str) -> None:
    stop(folder, host, force=True)
    access.ask_init(folder, {"wipe": host})


def simulate(folder: Path, host: str, fault: str | None, minor: int = 0) -> None:
    """Gives a host a fault, or without one, removes all of its faults."""
    known = ALL_FAULTS
    if fault is not None and fault not in known:
        fix = did_you_mean(fault, known, f"use one of {', '.join(known)}")
        raise BadUsage.of("bad-value", f"{fault} is not a fault that the lab can simulate", fix)
    _run_simulator(folder, host, *(["break", fault, str(minor)] if fault else ["mend"]))


def swap_card(folder: Path, host: str, minor: int) -> None:
    _run_simulator(folder, host, "swap", "none", str(minor))


def _run_simulator(folder: Path, host: str, *words: str) -> None:
    command = [*access.ssh_command(folder, host), "simulate", *words]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        cause = "this host has no simulated hardware" if done.returncode == 127 else done.stderr
        raise Refused.of("lab-failed", cause.strip(), "name a compute node's GPU", nodes=[host])
