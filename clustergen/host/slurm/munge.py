"""Whether the hosts' munge daemons run on one key."""

from collections.abc import Mapping

from clustergen.host.core.programs import run

_INVALID = 14  # EMUNGE_CRED_INVALID; a skewed clock or another user has its own status


def rejected(credentials: Mapping[str, str]) -> list[str]:
    """The hosts whose credential this one's munged cannot decode: they hold another key.

    Comparing key files would miss a munged that has not been restarted since the file changed.
    """
    statuses = {host: run("unmunge", stdin=text).status for host, text in credentials.items()}
    return [host for host, status in statuses.items() if status == _INVALID]
