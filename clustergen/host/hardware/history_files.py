"""Keeps the history on the node. Only the health check writes it; `validate` reads it."""

import contextlib
import json

from clustergen.host.core import atomic
from clustergen.host.core.text_files import read_file
from clustergen.host.spec.history import History

_OF_THIS_BOOT = "/run/clustergen-health-history.json"
_EPISODES = "/var/lib/clustergen/fault-episodes.json"


def load() -> History:
    """A damaged file is as good as none: the kernel log is then read from its start."""
    for path in (_OF_THIS_BOOT, _EPISODES):
        with contextlib.suppress(ValueError, TypeError, KeyError):
            return History.from_json(json.loads(read_file(path)))
    return History()


def save(history: History) -> None:
    data = history.to_json()
    atomic.write(_OF_THIS_BOOT, json.dumps(data).encode(), 0o644)
    lasting = {key: data[key] for key in ("episodes", "outages") if data[key]}
    episodes = json.dumps(lasting) if lasting else ""
    if episodes != read_file(_EPISODES):
        atomic.make_folders(_EPISODES.rpartition("/")[0], 0o700)
        atomic.write(_EPISODES, episodes.encode(), 0o600)
