"""What `plan --diff` shows."""

import difflib

from clustergen import hostlist
from clustergen.host.spec.observed import Observation
from clustergen.rendering.desired import Desired
from clustergen.rendering.slurm_files import SLURM_FILES
from clustergen.steps import Action


def file_diff(name: str, old: str, new: str, whose: str = "now") -> str:
    lines = (text.splitlines(keepends=True) for text in (old, new))
    return "".join(
        difflib.unified_diff(next(lines), next(lines), f"{name} ({whose})", f"{name} (planned)")
    )


def live_diff(desired: Desired, seen: Observation, activation: Action | None) -> str:
    """Of Slurm's files. Those of the roles are compared on the hosts, and only when asked for."""
    sources, files = dict(desired.installed_files), desired.files
    texts = seen.controller.texts if activation else {}
    # The same change of a file is shown once, whichever hosts have it.
    whose: dict[tuple[str, str], list[str]] = {
        (name, texts.get(path, "")): []
        for path, name in sources.items()
        if activation and name in SLURM_FILES
    }
    shown = set(whose)
    for host, state in seen.hosts.items():
        for path, text in state.texts.items():
            name = sources.get(path, "")
            is_compared = name in (*SLURM_FILES, "hardware.json") and not state.open_change
            if is_compared and text is not None and (name, text) not in shown:
                whose.setdefault((name, text), []).append(host)
    return "".join(
        file_diff(name, text, files[name], f"on {hostlist.fold(hosts)}" if hosts else "now")
        for (name, text), hosts in whose.items()
    )
