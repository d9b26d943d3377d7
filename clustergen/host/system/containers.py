"""What rootless containers need of a host."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from clustergen.findings import Finding, error
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import read_file


def user_namespaces(program: str) -> Iterator[Finding]:
    for setting in ("user/max_user_namespaces", "kernel/unprivileged_userns_clone"):
        if read_file(f"/proc/sys/{setting}") == "0":
            fix = f"raise the sysctl {setting.replace('/', '.')}"
            yield error("containers", f"{program} needs user namespaces, which are off", fix)


def image_file(image: str, mounted_later: Sequence[str] = ()) -> Iterator[Finding]:
    is_awaited = any(
        Path(image).is_relative_to(p) and not os.path.ismount(p) for p in mounted_later
    )
    if not image.startswith("/") or is_awaited:
        return
    fix = "correct containers.image, or put the image there on every node"
    try:
        with Path(image).open("rb") as stream:
            start = stream.read(512)
    except OSError as problem:
        yield error("container-image", f"{image} cannot be read: {problem.strerror}", fix)
        return
    if (b"SIF_MAGIC" if image.endswith(".sif") else b"ustar") not in start:
        yield error("container-image", f"{image} is no {image[-3:]} file", fix)


def runs(*command: str) -> Iterator[Finding]:
    if not (done := run(*command)).ok:
        message = f"`{' '.join(command)}` fails: {done.complaint}"
        yield error("service-down", message, "install its package again")
