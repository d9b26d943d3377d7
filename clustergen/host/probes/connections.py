"""Whether this host can reach a port of another, even before anything listens there."""

from __future__ import annotations

import contextlib
import socket
import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

_SECONDS = 4
_AT_ONCE = 128
# IP_RECVERR and IPV6_RECVERR, which Python has no names for.
_KEEP_ICMP = {socket.AF_INET: (socket.IPPROTO_IP, 11), socket.AF_INET6: (socket.IPPROTO_IPV6, 25)}


def _was_rejected(connection: socket.socket) -> bool:
    """A closed port answers with a reset, and a firewall by ICMP. Both read as refused."""
    connection.setblocking(False)
    with contextlib.suppress(OSError):
        connection.recvmsg(1, 512, socket.MSG_ERRQUEUE)
        return True
    return False


def _try(address: str, port: int) -> str | None:
    """A name that does not resolve is no obstacle here, as another check names it."""
    try:
        family, *_, target = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
    except OSError:
        return None
    with socket.socket(family) as connection:
        connection.setsockopt(*_KEEP_ICMP[family], 1)
        # It is reset before the handshake ends, so the daemon logs no empty message.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.settimeout(_SECONDS)
        try:
            connection.connect(target)
        except ConnectionRefusedError:
            return "a firewall rejects it" if _was_rejected(connection) else None
        except OSError as problem:
            return (problem.strerror or f"no answer in {_SECONDS} s").lower()
    return None


def obstacles(targets: Sequence[tuple[str, int]]) -> list[str | None]:
    """For each address and port, what keeps this host from it."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(lambda target: _try(*target), targets))
