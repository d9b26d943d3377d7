"""What ties a host to the cluster: names, clock, munge, UIDs and its copy of slurm.conf."""

from __future__ import annotations

import glob
import hashlib
import os
import pwd
import re
import socket
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.host.core.programs import exists, run

_PLUGIN_FOLDERS = (
    "/usr/lib*/slurm*",
    "/usr/lib/*/slurm*",
    "/usr/local/lib*/slurm",
    "/opt/slurm*/lib*/slurm",
)
_LOOKUP_SECONDS = 3


class Membership(NamedTuple):
    hostname: str
    has_slurm: bool
    addresses: Mapping[str, Sequence[str]]  # what each name asked for resolves to
    slurm_uid: int | None
    credential: str | None  # made by this host's munged, for this user alone to decode
    munge_error: str | None
    conf_digest: str | None
    nvml_plugin: bool | None  # None: Slurm's plugins are in no known place


def resolve(names: Sequence[str]) -> dict[str, list[str]]:
    addresses: dict[str, list[str]] = {name: [] for name in names}

    def look_up(name: str) -> None:
        try:
            found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
        except OSError:
            return
        addresses[name] = sorted({str(entry[4][0]) for entry in found})

    threads = [threading.Thread(target=look_up, args=(name,), daemon=True) for name in addresses]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(_LOOKUP_SECONDS)
    return dict(addresses)


def is_loopback(addresses: Sequence[str]) -> bool:
    return any(re.fullmatch(r"127\.[0-9.]+|[0:]*:0*1|localhost", text, re.I) for text in addresses)


def has_plugin(name: str) -> bool:
    return any(glob.glob(f"{folder}/{name}.so") for folder in _PLUGIN_FOLDERS)


def _conf_digest() -> str | None:
    for path in (
        os.environ.get("SLURM_CONF"),
        "/etc/slurm/slurm.conf",
        "/run/slurm/conf/slurm.conf",
    ):
        if path and os.access(path, os.R_OK):
            with open(path, "rb") as conf:
                return hashlib.sha256(conf.read()).hexdigest()
    return None


def read(slurm_user: str, peers: Sequence[str]) -> Membership:
    hostname, has_slurm = os.uname().nodename, exists("scontrol") or exists("slurmstepd")
    try:
        uid: int | None = pwd.getpwnam(slurm_user).pw_uid
    except KeyError:
        uid = None
    made = (
        run("munge", "--no-input", f"--restrict-uid={os.getuid()}", timeout=5)
        if has_slurm
        else None
    )
    return Membership(
        hostname=hostname,
        has_slurm=has_slurm,
        addresses=resolve([hostname.partition(".")[0], *peers]),
        slurm_uid=uid,
        credential=made.out.strip() if made and made.ok else None,
        munge_error=made.complaint if made and not made.ok else None,
        conf_digest=_conf_digest(),
        nvml_plugin=has_plugin("gpu_nvml") if has_plugin("gres_gpu") else None,
    )
