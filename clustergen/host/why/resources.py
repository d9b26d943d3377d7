"""Whether a partition's nodes could ever hold a job, and what keeps them from it now. Pure."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from clustergen import hostlist
from clustergen.findings import counted, first_few
from clustergen.host.slurm.assoc_cache import Limit
from clustergen.host.why.causes import Cause, amount, moment, span, update, wait_for
from clustergen.host.why.facts import Amounts, Facts, Job, Shown, gres_in

_OUT = re.compile(r"DOWN(?<!_DOWN)|DRAIN|FAIL|INVAL|NOT_RESPONDING|REBOOT_ISSUED|FUTURE|UNKNOWN")
# Slurm's reasons for a job that no node of its partition could hold.
_IMPOSSIBLE = ("BadConstraints", "PartitionConfig", "PartitionNodeLimit", "Constraints")


def _names(text: str) -> list[str]:
    return hostlist.expand(text) if text else []


def _size(node: Shown) -> Amounts:
    memory = int(node["RealMemory"]) - int(node.get("MemSpecLimit", 0))
    return {"cpu": int(node["CPUEfctv"]), "mem": memory, **gres_in(node.get("Gres", ""))}


def _free(node: Shown) -> dict[str, float]:
    used = {"cpu": int(node["CPUAlloc"]), "mem": int(node["AllocMem"])}
    used_gres = gres_in(node.get("GresUsed", ""))
    return {
        name: size - used.get(name, used_gres.get(name, 0)) for name, size in _size(node).items()
    }


def _on_each_node(job: Job, amounts: Amounts) -> Amounts:
    """Slurm does not say how a job is spread, so this takes it to be spread evenly."""
    nodes = amounts.get("node", 1)
    own = (name for name in amounts if name in ("cpu", "mem") or name.startswith("gres/"))
    return {**{name: amounts[name] / nodes for name in own}, **gres_in(job.per_node)}


def _has_features(node: Shown, wanted: str) -> bool:
    """An expression with brackets, counts or both operators is left to Slurm."""
    own = node.get("AvailableFeatures", "").split(",")
    if re.search(r"[][()*]|[&,].*\||\|.*[&,]", wanted) or not wanted:
        return True
    return (any if "|" in wanted else all)(name in own for name in re.split("[&,|]", wanted))


def _described(need: Amounts, only: Collection[str] | None = None) -> str:
    typed = {name.partition(":")[0] for name in need if ":" in name}
    names = [name for name in need if name not in typed and need[name]]
    names = [name for name in names if name in (only or ())] or names
    return ", ".join(amount(name, need[name]) for name in sorted(names, key=lambda n: n[0] != "g"))


class Search:
    """For the nodes of one job in one partition."""

    def __init__(self, job: Job, partition: Shown, amounts: Amounts, facts: Facts) -> None:
        self.job, self.facts, self.partition = job, facts, partition["PartitionName"]
        self.need, self.required = _on_each_node(job, amounts), set(_names(job.required))
        self.count = int(amounts.get("node", 1))
        names = set(_names(partition["Nodes"])).intersection(facts.nodes) - {*_names(job.excluded)}
        if job.reservation in facts.reservations:
            names &= set(_names(facts.reservations[job.reservation]["Nodes"]))
        if len(self.required) >= self.count:
            names &= self.required
        self.names = {name for name in names if _has_features(facts.nodes[name], job.features)}

    def _holds(self, amounts: Amounts) -> bool:
        return all(amounts.get(name, 0) >= need for name, need in self.need.items())

    def _suffice(self, names: Collection[str]) -> bool:
        lacks_required = len(self.required) <= self.count and not self.required.issubset(names)
        return len(names) >= self.count and not lacks_required

    def _wants(self, only: Collection[str] | None = None) -> str:
        where = f"on each of {self.count} nodes" if self.count > 1 else "on one node"
        where = f"on {self.job.required}" if len(self.required) >= self.count else where
        where += f" with the features {self.job.features}" if self.job.features else ""
        return f"It needs {_described(self.need, only)} {where}"

    def _too_small(self, able: Collection[str]) -> Iterator[Cause]:
        sizes = [_size(self.facts.nodes[name]) for name in self.names]
        total = {name: sum(size.get(name, 0) for size in sizes) / self.count for name in self.need}
        if self.job.reason in _IMPOSSIBLE or not self._holds(total):
            message = f"{self._wants()}, and partition {self.partition} has "
            message += f"{counted(len(able), 'such node')}."
            fix = "submit it again with less, or to another partition"
            limit = Limit("partition", self.partition, "", "Nodes")
            yield Cause("no-such-nodes", message, fix, True, limit)

    def _out_of_service(self, names: Sequence[str]) -> Cause:
        nodes, folded = self.facts.nodes, hostlist.fold(names)
        reasons = (re.sub(r" \[\S+@\S+\].*", "", nodes[n].get("Reason", "")) for n in names)
        why = first_few(dict.fromkeys(filter(None, reasons)), 3) or nodes[names[0]]["State"]
        message = f"{self._wants()}, and {folded} is out of service: {why}."
        fix = f"an admin deals with that, and runs `clustergen resume {folded}`"
        return Cause("nodes-out", message, fix)

    def _reservations(self, usable: set[str]) -> list[tuple[int, Shown, set[str]]]:
        """Those of others that the job would run into, the earliest first."""
        job, now, found = self.job, self.facts.now, []
        for shown in self.facts.reservations.values():
            start, nodes = int(shown["StartTime"]), usable.intersection(_names(shown["Nodes"]))
            overlaps = start < now + job.minutes * 60 and int(shown["EndTime"]) > now
            if nodes and overlaps and not job.reservation:
                found.append((start, shown, nodes))
        return sorted(found, key=lambda item: item[0])

    def _reserved(self, start: int, shown: Shown, nodes: Collection[str]) -> Cause:
        name, end = shown["ReservationName"], moment(int(shown["EndTime"]))
        message = f"Reservation {name} has {hostlist.fold(sorted(nodes, key=hostlist.natural))} "
        message += f"from {moment(start)} to {end}, and this job may run for "
        fix, minutes = f"wait until {end}", (start - self.facts.now) // 60 - 2
        if minutes >= 1:
            fix = f"run {update(self.job, f'timelimit={span(minutes)}')} now, or {fix}"
        message += f"{span(self.job.minutes)}."
        return Cause("nodes-reserved", message, fix, limit=Limit("reservation", name))

    def _busy(self, usable: set[str]) -> Iterator[Cause]:
        job, nodes = self.job, self.facts.nodes
        free = {name: _free(nodes[name]) for name in usable}
        on = [(one, usable.intersection(_names(one.nodes))) for one in self.facts.running]
        # Where a job has its nodes to itself, what it leaves unused is not free.
        tenants = dict.fromkeys(usable, 0)
        for name in (
            name for one, own in on if job.is_exclusive or one.is_exclusive for name in own
        ):
            tenants[name] += 1
        fitting = {name for name in usable if not tenants[name] and self._holds(free[name])}
        if self._suffice(fitting):
            return
        short = {n for n, need in self.need.items() for f in free.values() if f.get(n, 0) < need}
        most = {name: max(amounts.get(name, 0) for amounts in free.values()) for name in self.need}
        lacking = {name for name in short if most[name] < self.need[name]} or short
        message = f"{self._wants(lacking)}{', to itself' if job.is_exclusive else ''}. "
        few = f"Only {len(fitting)} of the nodes" if fitting else "No node"
        message += (
            f"{few} of partition {self.partition} {'have' if len(fitting) > 1 else 'has'} room now"
        )
        if lacking and not fitting:
            scarce = max(sorted(lacking), key=len)  # a type of GPU says more than any GPU
            message += f", and the most that is free on one is {amount(scarce, most[scarce])}"
        first = self._first_to_end(on, free, tenants, fitting)
        holders = [one for one, own in on if own]
        ids = [one.id for one in first]
        yield Cause("resources-in-use", f"{message}.", wait_for(first), jobs=holders, waits_for=ids)

    def _first_to_end(
        self,
        on: Sequence[tuple[Job, set[str]]],
        free: Mapping[str, dict[str, float]],
        tenants: dict[str, int],
        fitting: set[str],
    ) -> list[Job]:
        """Ends the running jobs in turn, on paper, until there is room."""
        ended, had_room = [], set(fitting)
        for one, own in on:
            share = _on_each_node(one, one.amounts) if own else {}
            for name in own - fitting:
                if tenants[name] or any(
                    share.get(key) and free[name].get(key, 0) < need
                    for key, need in self.need.items()
                ):
                    ended.append((one, name))
                    free[name].update((k, free[name].get(k, 0) + n) for k, n in share.items())
                    tenants[name] -= self.job.is_exclusive or one.is_exclusive
                    if not tenants[name] and self._holds(free[name]):
                        fitting.add(name)
            if self._suffice(fitting):
                return list(dict.fromkeys(j for j, name in ended if name in fitting - had_room))
        return []

    def causes(self) -> Iterator[Cause]:
        nodes = self.facts.nodes
        able = {name for name in self.names if self._holds(_size(nodes[name]))}
        if not self._suffice(able):
            yield from self._too_small(able) if nodes else ()
            return
        usable = {name for name in able if not _OUT.search(nodes[name]["State"])}
        if not self._suffice(usable):
            yield self._out_of_service(sorted(able - usable, key=hostlist.natural))
            return
        for start, shown, reserved in self._reservations(usable):
            if not self._suffice(usable - reserved):
                yield self._reserved(start, shown, reserved)
                break
            usable -= reserved
        yield from self._busy(usable)


def _licenses(job: Job) -> dict[str, int]:
    pairs = re.findall(r"([^,:*]+)(?:[:*](\d+))?", "" if "|" in job.licenses else job.licenses)
    return {name: int(count or 1) for name, count in pairs}


def licenses(job: Job, facts: Facts) -> Iterator[Cause]:
    for name, asked in _licenses(job).items():
        shown = facts.licenses.get(name)
        if not shown or asked <= int(shown["Free"]):
            continue
        total, used, lack = int(shown["Total"]), int(shown["Used"]), asked - int(shown["Free"])
        holders = [one for one in facts.running if one.licenses and name in _licenses(one)]
        first = []
        for one in holders:
            if lack > 0:
                first.append(one)
                lack -= _licenses(one)[name]
        message = f"It needs {amount(f'license/{name}', asked)}, and {used} of {total} are in use."
        fix = wait_for(first) if asked <= total else f"submit it again with at most {total}"
        limit, ids = Limit("license", name, "", "Total", total, used), [one.id for one in first]
        yield Cause("licenses", message, fix, asked > total, limit, holders, ids)
