"""Whether each declared file system is mounted and answers, and how much of it is free."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable

from clustergen.host.core.background import Background
from clustergen.host.spec.hardware_facts import Mount


def _look(path: str) -> Mount:
    try:
        status = os.statvfs(f"{path}/.")  # the dot wakes an automounter
    except FileNotFoundError:
        return Mount(mounted=False, problem="it does not exist")
    with open("/proc/self/mounts", errors="replace") as stream:
        mounted = {fields[1] for fields in map(str.split, stream) if fields[2] != "autofs"}
    free = status.f_bavail * status.f_frsize // 2**20
    has_inodes = bool(status.f_favail or not status.f_files)  # some file systems count none
    return Mount(os.path.realpath(path) in mounted, None, free, has_inodes)


def read(paths: Iterable[str], seconds: float) -> dict[str, Mount]:
    looks = {path: Background(functools.partial(_look, path), seconds) for path in paths}
    mounts = {}
    for path, look in looks.items():
        try:
            mounts[path] = look.result()
        except OSError as problem:
            mounts[path] = Mount(mounted=True, problem=problem.strerror)
    return mounts
