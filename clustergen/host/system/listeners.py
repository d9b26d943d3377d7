"""Whether something answers on a port."""

from __future__ import annotations

import socket
from collections.abc import Iterator, Mapping

from clustergen.findings import Finding, error

_SECONDS = 10


def why_closed(host: str | None, port: int) -> str | None:
    try:
        socket.create_connection((host, port), _SECONDS).close()
    except (OSError, ValueError) as problem:
        return str(getattr(problem, "strerror", None) or problem)
    return None


def serves(unit: str, endpoint: str, path: str, headers: Mapping[str, str]) -> Iterator[Finding]:
    """An error, unless the unit answers this request over HTTP."""
    import http.client  # slow to import, and `plan` does not need it

    connection = http.client.HTTPConnection(endpoint, timeout=_SECONDS)
    try:
        connection.request("GET", path, headers=dict(headers))
        said = f"status {status}" if (status := connection.getresponse().status) != 200 else ""
    except (OSError, http.client.HTTPException) as problem:
        said = str(problem) or type(problem).__name__
    finally:
        connection.close()
    if said:
        message = f"{unit} does not answer on {endpoint}: {said}"
        yield error("service-down", message, f"see `journalctl -u {unit}` on the host")
