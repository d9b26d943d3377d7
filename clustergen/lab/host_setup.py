"""Makes one host of an image: its name, keys, users and simulated hardware. Nothing of Slurm."""

import json
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Json
from clustergen.lab import cgroups, directory, package_cache
from clustergen.lab.host import burn_in
from clustergen.lab.host.machine import DRIVER, Machine
from clustergen.lab.image import CORES, LIBRARY
from clustergen.sysroot import bootstrap

GATEWAY = "10.213.0.1"
_SIMULATOR = "usr/local/lib/simulated"

# As `python -m`, which would also import from the folder that it is started in.
_RUN_MODULE = (
    f'import runpy, sys; sys.path.insert(0, "/{_SIMULATOR}"); '
    'runpy.run_module("clustergen.lab.host." + sys.argv.pop(1), run_name="__main__")'
)
_UNIT = """\
[Unit]
Description=Simulated hardware
DefaultDependencies=no
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/simulate boot
# A rootless container may mount its /proc only if the host has one of which nothing is covered.
ExecStart=/bin/sh -c 'mkdir -p /run/whole/proc; chmod 700 /run/whole; \\
    mount -t proc proc /run/whole/proc'
"""
_PACKAGE = f"""
Package: simulated-nvidia
Status: install ok installed
Maintainer: clustergen
Architecture: all
Version: {DRIVER}
Provides: libnvidia-ml1 (= {DRIVER}), libnvidia-ml.so.1 (= {DRIVER})
Description: the lab's simulated NVML

"""


class Host(NamedTuple):
    name: str
    hostname: str
    address: str
    port: int
    image: str
    library: str
    keys: str  # the folder with id and host_key
    admin: str
    users: dict[str, int]
    groups: dict[str, list[str]]
    shared: list[str]  # folders that are the same on every host
    machine: Json | None
    directory_users: Mapping[str, int] = {}  # only their homes are here
    files: Mapping[str, str] = {}  # any others, by path from the root


def _put(root: Path, name: str, text: str, mode: int = 0o644) -> None:
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _append(root: Path, name: str, text: str) -> None:
    with (root / name).open("a") as stream:
        stream.write(text)


def _identity(root: Path, host: Host) -> None:
    _put(root, "etc/hostname", f"{host.hostname}\n")
    _put(root, "etc/hosts", f"127.0.0.1 localhost\n127.0.1.1 {host.hostname}\n")
    _put(root, "etc/resolv.conf", "")
    _put(root, "etc/machine-id", "")
    _put(
        root, "etc/motd", "A clustergen lab host. Its GPUs, CPU layout and memory are simulated.\n"
    )
    _put(root, "etc/ssh/ssh_host_ed25519_key", Path(host.keys, "host_key").read_text(), 0o600)
    _put(root, "etc/ssh/lab_keys", Path(host.keys, "id.pub").read_text())
    settings = f"Port {host.port}\nHostKey /etc/ssh/ssh_host_ed25519_key\nMaxStartups 100\n"
    _put(
        root,
        "etc/ssh/sshd_config.d/lab.conf",
        f"{settings}AuthorizedKeysFile /etc/ssh/lab_keys .ssh/authorized_keys\n",
    )
    for unit in ("systemd-logind", "console-getty", "apt-daily", "apt-daily-upgrade"):
        (root / f"etc/systemd/system/{unit}.service").symlink_to("/dev/null")


def _has_dpkg(root: Path) -> bool:
    return (root / "var/lib/dpkg/status").exists()


def _package_sources(root: Path) -> None:
    """They all go through the lab's cache."""
    proxy = f"http://{GATEWAY}:{package_cache.PORT}"
    sources = "etc/apt/sources.list" if _has_dpkg(root) else bootstrap.REPOSITORIES
    text = package_cache.over_http((root / sources).read_text())
    if _has_dpkg(root):
        _put(root, "etc/apt/apt.conf.d/50lab", f'Acquire::http::Proxy "{proxy}";\n')
    _put(root, sources, text.replace("gpgcheck=", f"proxy={proxy}\ngpgcheck="))


def _users(root: Path, host: Host) -> None:
    present = {line.partition(":")[0] for line in (root / "etc/passwd").read_text().splitlines()}
    users = {name: uid for name, uid in host.users.items() if name not in present}
    for file, form in (
        ("passwd", "{0}:x:{1}:{1}::/home/{0}:/bin/bash\n"),
        ("shadow", "{0}:*:::::::\n"),
        ("group", "{0}:x:{1}:\n"),
    ):
        _append(root, f"etc/{file}", "".join(form.format(*user) for user in users.items()))
    for gid, (group, members) in enumerate(host.groups.items(), directory.FIRST_GID):
        if group not in users:
            _append(root, "etc/group", f"{group}:x:{gid}:{','.join(members)}\n")
    everyone = {**users, **host.directory_users}
    homes = "".join(f"d /home/{name} 0755 {uid} {uid}\n" for name, uid in everyone.items())
    _put(root, "etc/tmpfiles.d/lab.conf", homes)
    if host.admin != "root":
        _put(root, "etc/sudoers.d/lab", f'"{host.admin}" ALL=(ALL) NOPASSWD: ALL\n', 0o440)


def _slurmd_wrapper(machine: Machine, program: str) -> str:
    """slurmd sees the simulated CPUs. It refuses hybrid cgroups, so there it is shown pure v1."""
    layout = f"pack:{machine.sockets} core:{machine.cores} pu:{machine.threads}"
    if machine.threads > 1:
        cores = machine.sockets * machine.cores
        order = (
            core + thread * cores for core in range(cores) for thread in range(machine.threads)
        )
        layout += f"(indexes={','.join(map(str, order))})"
    mounts = ["mount -t tmpfs tmpfs /sys/fs/cgroup"]
    for hierarchy in cgroups.v1_hierarchies():
        options = f"none,{hierarchy}" if hierarchy.startswith("name=") else hierarchy
        for name in hierarchy.removeprefix("name=").split(","):
            place = f"/sys/fs/cgroup/{name}"
            mounts.append(f"mkdir {place}; mount -t cgroup -o {options} cgroup {place}")
    start = f'exec {program} "$@"'
    if len(mounts) > 1:
        start = f'exec unshare -m sh -ec {shlex.quote("; ".join([*mounts, start]))} sh "$@"'
    variables = f"HWLOC_SYNTHETIC='{layout}' LD_PRELOAD=/{_SIMULATOR}/{CORES}"
    return f"#!/bin/sh\nexport {variables}\n{start}\n"


def _hardware(root: Path, host: Host, description: Json) -> None:
    machine = Machine.from_json(description)
    _put(root, "etc/simulated/machine.json", json.dumps(description, indent=1))
    for source in Path(__file__).with_name("host").glob("*.py"):
        _put(root, f"{_SIMULATOR}/clustergen/lab/host/{source.name}", source.read_text())
    programs = {"sbin/simulate": "simulate", "bin/gpu-load": "load"}
    programs |= {f"bin/{name}": f"burn_in {name}" for name in burn_in.PROGRAMS if machine.cards}
    if machine.cards and not machine.amd:
        programs |= {"bin/nvidia-smi": "nvidia_smi", "bin/nvidia-bug-report.sh": "bug_report"}
    for program, module in programs.items():
        start = f"exec python3 -IS -c '{_RUN_MODULE}' {module} \"$@\""
        _put(root, f"usr/local/{program}", f"#!/bin/sh\n{start}\n", 0o755)
    _put(root, "etc/systemd/system/simulate.service", _UNIT)
    _put(root, "etc/systemd/system/sysinit.target.d/lab.conf", "[Unit]\nWants=simulate.service\n")
    shutil.copy(Path(host.library, CORES), root / _SIMULATOR)
    _wrap_slurmd(root, machine)
    if machine.cards and not machine.amd:
        _add_nvml(root, host)


def _wrap_slurmd(root: Path, machine: Machine) -> None:
    """Slurm tells which daemon it is by its name, so the real program is called slurmd too."""
    if _has_dpkg(root):
        # Debian's slurmd is a link to slurmd-wlm, and its package leaves a real file in place.
        # SchedMD's package has the program itself, which dpkg puts where this link is.
        (root / _SIMULATOR / "slurmd").symlink_to("/usr/sbin/slurmd-wlm")
        _append(root, "var/lib/dpkg/diversions", f"/usr/sbin/slurmd\n/{_SIMULATOR}/slurmd\n:\n")
        _put(root, "usr/sbin/slurmd", _slurmd_wrapper(machine, f"/{_SIMULATOR}/slurmd"), 0o755)
    else:
        # rpm has no diversions. Commands find the wrapper first, and the unit has it mounted.
        wrapper = "/usr/local/sbin/slurmd"
        _put(root, wrapper[1:], _slurmd_wrapper(machine, "${REAL_SLURMD:-/usr/sbin/slurmd}"), 0o755)
        mounts = f"/usr/sbin/slurmd:/run/real/slurmd {wrapper}:/usr/sbin/slurmd"
        unit = f"[Service]\nEnvironment=REAL_SLURMD=/run/real/slurmd\nBindReadOnlyPaths={mounts}\n"
        _put(root, "etc/systemd/system/slurmd.service.d/lab.conf", unit)


def _add_nvml(root: Path, host: Host) -> None:
    folder = next(root.glob("usr/lib/*/libc.so.6"), root / "usr/lib64/libc.so.6").parent
    names = (LIBRARY, "libnvidia-ml.so.1")
    for name in names:
        shutil.copy(Path(host.library, name), folder, follow_symlinks=False)
    if _has_dpkg(root):  # as a package, it keeps apt from installing the real library beside it
        _append(root, "var/lib/dpkg/status", _PACKAGE)
        listing = "".join(f"/{folder.relative_to(root)}/{name}\n" for name in names)
        _put(root, "var/lib/dpkg/info/simulated-nvidia.list", listing)


def set_up_host(root: Path, host: Host) -> None:
    _identity(root, host)
    _package_sources(root)
    _users(root, host)
    for name, text in host.files.items():
        _put(root, name, text)
    if host.machine:
        _hardware(root, host, host.machine)
