"""What systemd says of its units. Each call of systemctl is slow, so one asks about all of them."""

import re
from collections.abc import Iterable, Mapping

from clustergen.host.core.programs import run

UnitStates = Mapping[str, Mapping[str, str]]  # by unit, then by property


def unit_states(names: Iterable[str]) -> UnitStates:
    """A unit about which systemctl says nothing has no properties."""
    units = list(dict.fromkeys(names))
    command = ("systemctl", "show", "--property=ActiveState,MainPID,UnitFileState", *units)
    blocks = run(*command).out.strip().split("\n\n") if units else []
    shown = (dict(re.findall(r"(\w+)=(.*)", block)) for block in blocks)
    return {**{unit: {} for unit in units}, **dict(zip(units, shown))}
