"""Addresses as this host sees them."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from clustergen.findings import Refused, error


def of(names: Sequence[str]) -> list[str]:
    """Every address of these hosts. A network stays as it is."""
    found = {name for name in names if "/" in name}
    for name in (name for name in names if "/" not in name):
        try:
            found.update(str(entry[4][0]) for entry in socket.getaddrinfo(name, None))
        except OSError as problem:
            message = f"{name} does not resolve here: {problem.strerror}"
            raise Refused(error("unknown-host", message, "list it under addresses")) from None
    return sorted(found)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def crosses_the_network_in_clear(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "http" and not is_loopback(parts.hostname or "")
