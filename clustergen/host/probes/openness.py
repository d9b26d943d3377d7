"""What is open to everyone on this host, so that a plan can say what a protection will close."""

import contextlib
import ipaddress
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from clustergen.host.core.text_files import read_file
from clustergen.host.spec import settings

_LISTENING_MARIADB = re.compile(r"(?m)^ *\d+: (\w+):0CEA \S+ 0A ")  # port 3306


def _is_loopback(listed: str) -> bool:
    """The kernel lists an address as words of 32 bits, in the machine's own order."""
    words = (int(listed[at : at + 8], 16) for at in range(0, len(listed), 8))
    return ipaddress.ip_address(b"".join(w.to_bytes(4, sys.byteorder) for w in words)).is_loopback


def services(access_limits: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    """Each role limits who gets in by a line of a file. Mail is open if any certificate will do."""
    yield from (role for role, (path, line) in access_limits.items() if line not in read_file(path))
    sockets = "\n".join(map(read_file, ("/proc/net/tcp", "/proc/net/tcp6")))
    if not all(map(_is_loopback, _LISTENING_MARIADB.findall(sockets))):
        yield "mariadb"
    with contextlib.suppress(ValueError):  # site.json is damaged, which its receipt shows
        mail = settings.read().mail
        if mail and not any(map(mail.get, ("verify_certificate", "ca_file", "user"))):
            yield "mail"


def gpus() -> list[int]:
    """The minors of the NVIDIA cards that any user can open."""
    files = (path for path in Path("/dev").glob("nvidia[0-9]*") if path.name[6:].isdigit())
    return sorted(int(path.name[6:]) for path in files if path.stat().st_mode & stat.S_IROTH)
