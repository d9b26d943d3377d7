"""Keeps the cluster's declared addresses in /etc/hosts, beside whatever else is there."""

import errno
import os
import re
from pathlib import Path

from clustergen.host.core import atomic
from clustergen.host.core.blocks import marked, ours, without_ours
from clustergen.host.system import files

_HOSTS = Path("/etc/hosts")


def updated(text: str, block: str, own_name: str) -> str:
    """The block goes first, as the first match wins. The installer's line that gives this host's
    name to 127.0.1.1 is commented out, since a resolver would return that address too."""
    rest = without_ours(text)
    if re.search(rf"\s{re.escape(own_name)}(\s|$)", block):
        own = rf"^(127\.0\.1\.1\s[^#\n]*(?<=\s){re.escape(own_name)}(\s|$))"
        rest = re.sub(own, r"# \1", rest, flags=re.M)
    return marked(block.strip().splitlines()) + rest


def block() -> str:
    """The addresses that are ours now."""
    return ours(_HOSTS.read_text("utf-8", "surrogateescape"))


def write(block: str, dry_run: bool) -> bool:
    before = _HOSTS.read_text("utf-8", "surrogateescape")
    after = updated(before, block, os.uname().nodename.partition(".")[0])
    try:
        return after != before and files.edit(_HOSTS, after, dry_run)
    except OSError as problem:
        # In a container it is a mount point, and /etc itself may be read-only.
        if problem.errno not in (errno.EBUSY, errno.EROFS) or problem.filename != str(_HOSTS):
            raise
    atomic.overwrite_lines(_HOSTS, after.encode(errors="surrogateescape"))
    return True
