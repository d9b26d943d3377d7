"""Addresses as this host sees them."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from clustergen.findings import Refused

_URL = r"https?://(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:([1-5]?\d{1,4}|6[0-4]\d{3}))?(/[!-~]*)?"


def of(names: Sequence[str]) -> list[str]:
    """Every address of these hosts. A network stays as it is."""
    found = {name for name in names if "/" in name}
    for name in (name for name in names if "/" not in name):
        try:
            found.update(str(entry[4][0]) for entry in socket.getaddrinfo(name, None))
        except OSError as problem:
            message = f"{name} does not resolve here: {problem.strerror}"
            raise Refused.of("unknown-host", message, "list it under addresses") from None
    return sorted(found)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_webhook(url: str, section: str, allow_http: bool) -> None:
    """The address is a secret, so no message quotes it."""
    if not re.fullmatch(_URL, url.strip(), re.ASCII):
        message = f"{section}.webhook_file or webhook_env gives no http or https URL"
        raise Refused.of("webhook-address", message, "write it like https://hooks.example.org/a")
    parts = urlsplit(url.strip())
    if parts.scheme == "http" and not (allow_http or is_loopback(parts.hostname or "")):
        message = f"the webhook of {section} is an http URL, so its secret travels in clear text"
        raise Refused.of("webhook-address", message, f"use https, or set {section}.allow_http")
