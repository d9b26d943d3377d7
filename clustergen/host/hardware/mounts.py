"""Whether each declared file system is mounted and answers, and how much of it is free."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator

from clustergen.host.core.background import Background
from clustergen.host.core.text_files import names_in, read_file
from clustergen.host.spec.hardware_facts import Mount

_RECEIPTS = "/var/lib/clustergen/receipts"


def _set_up_by_apply() -> Iterator[str]:
    """By the roles' receipts, so that a node which `apply` has not reached yet is not faulty."""
    for name in names_in(_RECEIPTS):
        with contextlib.suppress(ValueError, KeyError, TypeError):  # the receipt is damaged
            for unit in json.loads(read_file(f"{_RECEIPTS}/{name}"))["files"]:
                if unit.endswith(".mount"):
                    yield from re.findall(r"(?m)^Where=(.+)", read_file(unit))


def _look(path: str) -> Mount:
    try:
        status = os.statvfs(f"{path}/.")  # the dot wakes an automounter
    except FileNotFoundError:
        return Mount(mounted=False, problem="it does not exist")
    except PermissionError:  # the server has answered, and it squashes root
        status = None
    with open("/proc/self/mounts", errors="replace") as stream:
        mounted = {fields[1] for fields in map(str.split, stream) if fields[2] != "autofs"}
    if status is None:
        return Mount(os.path.realpath(path) in mounted)
    free = status.f_bavail * status.f_frsize // 2**20
    has_inodes = bool(status.f_favail or not status.f_files)  # some file systems count none
    return Mount(os.path.realpath(path) in mounted, None, free, has_inodes)


def read(paths: Iterable[str], seconds: float) -> dict[str, Mount]:
    """These paths, and the mounts that `apply` has set up here."""
    ours = set(_set_up_by_apply())
    looks = {path: Background(functools.partial(_look, path), seconds) for path in {*paths, *ours}}
    mounts = {}
    for path, look in looks.items():
        try:
            mounts[path] = look.result()._replace(is_ours=path in ours)
        except OSError as problem:
            mounts[path] = Mount(mounted=True, problem=problem.strerror, is_ours=path in ours)
    return mounts
