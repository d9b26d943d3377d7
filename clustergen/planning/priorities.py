"""Each account's factor and the order of the waiting jobs, before and after a change."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from clustergen.host.slurm.assoc_cache import Association
from clustergen.host.spec.associations import Key, Kind, Values, lineage
from clustergen.host.spec.priorities import Demand, Use, WaitingJob
from clustergen.planning.fair_tree import ROOT, Branch, factors
from clustergen.slurm.config import SlurmConfig
from clustergen.slurm.times import parse_time

_PARENT = ("parent", "2147483647")
_WEEK = 7 * 86400
_WEIGHTS = ("Age", "Assoc", "Fairshare", "JobSize", "Partition", "QOS")
_OTHER_KEYS = ("Type", "Flags", "FavorSmall", "MaxAge", "WeightTRES")


def _relative(values: Mapping[str, int], is_plain: bool) -> dict[str, float]:
    most = 1 if is_plain else max(values.values(), default=0) or 1
    return {name: value / most for name, value in values.items()}


class Rules:
    """What slurm.conf and the database say about priorities."""

    def __init__(self, config: SlurmConfig, entries: Mapping[Key, Values]) -> None:
        self.config, self.entries, settings = config, entries, config.settings
        self.flags = settings.words("PriorityFlags")
        self.weights = [settings.number(f"PriorityWeight{name}") or 0 for name in _WEIGHTS]
        self.settings = [settings.text(f"Priority{key}").lower() for key in _OTHER_KEYS]
        stated = {one.name: one for one in config.partitions}
        self.tiers = {name: int(one.text("PriorityTier", "1")) for name, one in stated.items()}
        own = {name: int(one.text("PriorityJobFactor", "1")) for name, one in stated.items()}
        self.partitions = _relative(own, self._is_plain("part"))
        own = {k[1]: int(v.get("Priority") or 0) for k, v in entries.items() if k[0] == Kind.QOS}
        self.qos = _relative(own, self._is_plain("qos"))

    def _is_plain(self, factor: str) -> bool:
        return bool(self.flags & {"no_normal_all", f"no_normal_{factor}"})

    @property
    def is_fair_tree(self) -> bool:
        usual = "basic" if self.config.release < "23.11" else "multifactor"
        is_multifactor = "multifactor" in self.config.settings.text("PriorityType", usual)
        return is_multifactor and not self.flags & {"no_fair_tree", "depth_oblivious"}

    @cached_property
    def _most_of_an_association(self) -> int:
        own = (v.get("Priority") for k, v in self.entries.items() if k[0] != Kind.QOS)
        return 1 if self._is_plain("assoc") else max(map(int, filter(None, own)), default=0) or 1

    @cached_property
    def _totals(self) -> dict[str, Counter[str]]:
        """The resources of each partition, and of the whole cluster under an empty name."""
        config, totals = self.config, defaultdict[str, Counter[str]](Counter)
        members = {one.name: config.nodes_of(one) for one in config.partitions}
        for name, nodes in {"": list(config.line_of), **members}.items():
            for line in map(config.line_of.__getitem__, nodes):
                memory = line.number("RealMemory") or 1
                totals[name].update(node=1, cpu=line.usable_cpus, mem=memory)
                for gres in line.gres:
                    names = {gres.name, f"{gres.name}:{gres.type}"}
                    totals[name].update({f"gres/{one}": gres.amount for one in names})
        return totals

    def _size(self, job: WaitingJob) -> float:
        nodes, cpus = self._totals[""]["node"] or 1, self._totals[""]["cpu"] or 1
        favours_small = self.config.settings.is_on("PriorityFavorSmall")
        if "small_relative_to_time" in self.flags:
            size = max(job.nodes * cpus / nodes, job.cpus) / (job.minutes or 0xFFFFFFFF) / cpus
            size = 1 - size if favours_small else size
        elif favours_small:
            size = (max(nodes - job.nodes, 0) / nodes + (cpus - job.cpus) / cpus) / 2
        else:
            size = (job.nodes / nodes + job.cpus / cpus) / 2
        return min(max(size, 0), 1)

    def _of_resources(self, job: WaitingJob) -> Iterator[float]:
        for item in self.config.settings.items("PriorityWeightTRES"):
            name, _, weight = item.lower().partition("=")
            total = 1 if self._is_plain("tres") else self._totals[job.partition][name]
            asked = job.resources.get(name, "")
            if total and asked.isdigit() and weight.replace(".", "", 1).isdigit():
                yield int(asked) / total * float(weight)

    def priority(self, job: WaitingJob, fair_share: float, now: int) -> int:
        if job.fixed_priority:
            return job.fixed_priority
        oldest = parse_time(self.config.settings.text("PriorityMaxAge")) or _WEEK
        age = min(max(now - (job.accrues_since or now), 0) / oldest, 1)
        keys = lineage(self.entries, (Kind.USER, job.user, job.account))
        stated = (self.entries.get(key, {}).get("Priority") for key in keys)
        own = int(next(filter(None, stated), 0)) / self._most_of_an_association
        of_lists = self.partitions.get(job.partition, 0), self.qos.get(job.qos, 0)
        parts = zip(self.weights, (age, own, fair_share, self._size(job), *of_lists), strict=True)
        total = 0.0
        for weight, factor in parts:  # in Slurm's order, as the sum is cut to a whole number
            total += weight * factor
        return int(min(max(total + sum(self._of_resources(job)) + job.offset, 1), 0xFFFFFFFF))


class Change(NamedTuple):
    before: Rules
    after: Rules

    @property
    def touches_priorities(self) -> bool:
        """A new member moves every factor a little, and alone does not count."""
        old, new = self
        pairs: list[tuple[Mapping[str, float], Mapping[str, float]]] = [(old.tiers, new.tiers)]
        pairs += [(old.partitions, new.partitions), (old.qos, new.qos)]
        usual = {"Share": "1", "Parent": "", "Priority": "0"}
        return (
            (old.weights, old.settings) != (new.weights, new.settings)
            or any(then[key] != now[key] for then, now in pairs for key in then.keys() & now)
            or any(
                (old.entries[key].get(field) or unset) != (new.entries[key].get(field) or unset)
                for key in old.entries.keys() & new.entries
                for field, unset in usual.items()
            )
        )


def _parents(entries: Mapping[Key, Values]) -> dict[Association, tuple[Association, str]]:
    """Each association's parent and shares."""
    found = {ROOT: (ROOT, "1")}
    for (kind, name, account), values in entries.items():
        parent = Association(account or values.get("Parent") or "root")
        if kind in (Kind.USER, Kind.ACCOUNT) and (kind, name) != (Kind.ACCOUNT, "root"):
            one = Association(account, name) if account else Association(name)
            found[one] = (parent, values.get("Share") or "1")
    return found


def tree_of(rules: Rules, present: Rules, use: Sequence[Use]) -> dict[Association, Branch]:
    """An account that moves takes its use along. That of one who leaves stays in the account."""
    then, now = _parents(present.entries), _parents(rules.entries)
    usage = {Association(*one[:3]): Fraction(one.usage) for one in use}
    for one in (one for one in use if one.partition):  # the model has no word for these
        for parents in (side for side in (then, now) if Association(one.account) in side):
            parents[Association(*one[:3])] = (Association(one.account), one.shares)
    own = defaultdict(Fraction, usage)
    for child in usage.keys() & then.keys() - {ROOT}:
        own[then[child][0]] -= usage[child]
    total = defaultdict[Association, Fraction](Fraction)
    for holder in then:
        amount = own[holder]
        while holder not in now:
            holder = then[holder][0]
        total[holder] += amount
        while holder != ROOT:
            holder = now[holder][0]
            total[holder] += amount
    return {
        one: Branch(parent, None if shares in _PARENT else int(shares), max(total[one], Fraction()))
        for one, (parent, shares) in now.items()
    }


class Outcome(NamedTuple):
    factors: Mapping[Association, float]
    queue: Sequence[tuple[WaitingJob, int]]  # in Slurm's order, each job with its priority


def outcome(rules: Rules, present: Rules, demand: Demand) -> Outcome:
    shares = factors(tree_of(rules, present, demand.use))
    queue = []
    for job in demand.jobs:
        own = Association(job.account, job.user, job.partition)
        share = shares.get(own, shares.get(own._replace(partition=""), 0))
        queue.append((job, rules.priority(job, share, demand.now)))

    def turn(item: tuple[WaitingJob, int]) -> tuple[int, ...]:
        job, tier = item[0], rules.tiers.get(item[0].partition, 0)
        return not job.has_reservation, -tier, -item[1], job.submitted, job.number

    return Outcome(shares, sorted(queue, key=turn))


class AccountShift(NamedTuple):
    """The lowest and the highest factor of its own users."""

    account: str
    before: tuple[float, float] | None
    after: tuple[float, float] | None


class JobShift(NamedTuple):
    job: str
    user: str
    account: str
    place_before: int
    place_after: int
    priority_before: int
    priority_after: int


class Forecast(NamedTuple):
    accounts: Sequence[AccountShift]
    jobs: Sequence[JobShift]  # in the new order


def _ranges(shares: Mapping[Association, float]) -> dict[str, tuple[float, float]]:
    own = defaultdict[str, list[float]](list)
    for user in (user for user in shares if user.user != "root"):
        own[user.account].append(shares[user])
    return {account: (min(values), max(values)) for account, values in own.items()}


def _places(queue: Sequence[tuple[WaitingJob, int]]) -> dict[str, tuple[int, int]]:
    """A job that waits in several partitions counts where it stands best."""
    places: dict[str, tuple[int, int]] = {}
    for job, priority in queue:
        places.setdefault(job.id, (len(places) + 1, priority))
    return places


def forecast(change: Change, demand: Demand) -> Forecast:
    old, new = (outcome(rules, change.before, demand) for rules in change)
    then, now = _ranges(old.factors), _ranges(new.factors)
    was, jobs = _places(old.queue), {job.id: job for job in demand.jobs}
    return Forecast(
        [AccountShift(name, then.get(name), now.get(name)) for name in {**now, **then}],
        [
            JobShift(one, jobs[one].user, jobs[one].account, was[one][0], place, was[one][1], own)
            for one, (place, own) in _places(new.queue).items()
        ],
    )
