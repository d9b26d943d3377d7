"""What a change of Slurm's keys costs, by release. The costs themselves are in slurm_costs.toml."""

import math
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from clustergen.slurm.differences import Difference
from clustergen.slurm.keys import nearest_known
from clustergen.steps import Action

# From the least to the most. A change that would lose Slurm's state is refused.
LOSSES = ("nothing", "records", "GPU jobs", "running jobs", "every job", "state")
NOTHING, RECORDS, GPU_JOBS, RUNNING_JOBS, EVERY_JOB, STATE = LOSSES

# What Slurm takes for a costly key that is not set. Writing the same value changes nothing.
_DEFAULTS = {
    "authtype": "munge",
    "credtype": "munge",
    "cryptotype": "munge",
    "slurmuser": "root",
    "slurmduser": "root",
    "slurmctldport": "6817",
    "statesavelocation": "/var/spool",
    "slurmdspooldir": "/var/spool/slurmd",
    "cgroupplugin": "autodetect",
    "cgroupmountpoint": "/sys/fs/cgroup",
    "ignoresystemd": "no",
    "ignoresystemdonfailure": "no",
    "storagehost": "localhost",
    "storageloc": "slurm_acct_db",
    "storageport": "3306",
    "hashplugin": "k12",
}
_STATES_THAT_KEEP_JOBS = {"none", "unknown", "idle", "drain", "drained", "fail", "failing"}


class Cost(NamedTuple):
    daemons: Action  # reconfigure or restart
    loss: str
    why: str


UNKNOWN = Cost(
    Action.RESTART, EVERY_JOB, "what it costs is not known, so it counts as the most costly"
)


def _in_release(value: str | dict[str, str], release: str) -> str:
    return value if isinstance(value, str) else value[max(r for r in value if r <= release)]


@cache
def stated_costs(release: str) -> dict[tuple[str, str], Cost]:
    """By kind and lower-cased key."""
    table = tomllib.loads(files(__package__).joinpath("slurm_costs.toml").read_text("ascii"))
    costs: dict[tuple[str, str], Cost] = {}
    for rule in table["rule"] if nearest_known(release) in table["releases"] else ():
        stated = (rule.pop("daemons"), rule.pop("loss", NOTHING), rule.pop("why"))
        daemons, loss, why = (_in_release(value, release) for value in stated)
        cost = Cost(Action(daemons), loss, why)
        costs |= {(kind, key): cost for kind in rule for key in rule[kind].lower().split()}
    return costs


def _value(key: str, text: str) -> str:
    """A plugin goes by its bare name, and a key that is not set by its default."""
    text = text or _DEFAULTS.get(key, "none")
    return text.rstrip("/") if text.startswith("/") else text.lower().rpartition("/")[2]


def _kept_for(purge_time: str) -> float:
    """In hours. A bare number is months, and records with no purge time are kept for good."""
    match = re.fullmatch(r"(\d+) *([hdm]?)[a-z]*", purge_time)
    hours = {"h": 1, "d": 24}.get(match[2], 730) * int(match[1]) if match else 0
    return hours or math.inf


def _loses_nothing(change: Difference) -> bool:
    """Whether the values show that a costly key changes in a harmless way."""
    if not (change.old or change.new):
        return False
    old, new = _value(change.key, change.old), _value(change.key, change.new)
    if change.key == "selecttype" and (old, new) == ("cons_res", "cons_tres"):
        return True
    if change.key == "state":
        return {old, new} <= _STATES_THAT_KEEP_JOBS
    if change.key == "slurmctldhost":  # only the backups change
        return old.split(",")[0] == new.split(",")[0]
    if change.key == "maxnodecount":  # only more room
        return old == "none" or (old.isdecimal() and new.isdecimal() and int(new) >= int(old))
    if change.key == "accountingstoragetype":
        return new == "slurmdbd"
    return old == new or ("purge" in change.key and _kept_for(new) >= _kept_for(old))


def cost_of(change: Difference, release: str) -> Cost:
    """That of its most costly key."""
    costs = [stated_costs(release).get(key, UNKNOWN) for key in change.keys] or [UNKNOWN]
    worst = max(costs, key=lambda cost: LOSSES.index(cost.loss))
    daemons = (
        Action.RECONFIGURE
        if all(cost.daemons == Action.RECONFIGURE for cost in costs)
        else Action.RESTART
    )
    is_harmless = worst is not UNKNOWN and _loses_nothing(change)
    return Cost(daemons, NOTHING if is_harmless else worst.loss, worst.why)
