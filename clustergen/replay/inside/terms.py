"""Does for a run what the controller's timer does: keeps the budgets and last days in force."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from clustergen.host.slurm import account_commands, account_reading, budgets, scontrol
from clustergen.host.spec import terms
from clustergen.host.spec.associations import Associations, Kind, differences, lineage
from clustergen.host.spec.budgets import standing

INTERVAL = 3600  # seconds; sacctmgr is too slow to be run as often as on a controller


def _moment(now: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(now, datetime.UTC).replace(tzinfo=None)


class Keeper:
    def __init__(self, declared: Associations, spent: Mapping[str, Mapping[str, float]]) -> None:
        self.own, self.today = terms.terms_of(declared), ""
        self.budgets = terms.budgets_of(self.own)
        self.below = [e.name for e in self.own.entries if e.values.get(terms.UNDER_BUDGET)]
        entries = {entry.key: entry.values for entry in declared.entries}
        self.payers = {
            entry.name: [key[1] for key in lineage(entries, entry.key) if key[1] in self.budgets]
            for entry in declared.entries
            if entry.kind == Kind.ACCOUNT
        }
        self.hours = {name: defaultdict[str, float](float) for name in self.budgets}
        for account, days in spent.items():
            for day, hours in days.items():
                self._charge(account, day, hours)
        self.stored = account_reading.read(self.own.cluster)
        self.kept = budgets.kept_for(INTERVAL, scontrol.settings())
        self.ran_out: dict[str, str] = {}

    def _charge(self, account: str, day: str, hours: float) -> None:
        for payer in self.payers.get(account, ()):
            self.hours[payer][day] += hours

    def charge(self, account: str, since: int, gpu_seconds: int) -> None:
        self._charge(account, str(_moment(since).date()), gpu_seconds / 3600)

    def note_the_waiting(self, jobs: Iterable[Sequence[str]]) -> None:
        for account, reason in jobs:
            if reason == "AssocGrpGRESMinutes" and self.payers.get(account):
                self.ran_out.setdefault(account, self.today)

    def keep(self, now: int, accounts: Iterable[str]) -> None:
        cluster, today = self.own.cluster, str(_moment(now).date())
        changes = [] if today == self.today else list(terms.expiries(self.own, self.stored, today))
        self.today = today
        if any(map(self.payers.get, accounts)):
            left = {
                name: standing(name, budget, self.hours[name], _moment(now)).left
                for name, budget in self.budgets.items()
            }
            counted = budgets.counted_by_slurm()
            limits = budgets.limits_for(
                left, self.budgets, self.below, self.stored, counted, self.kept
            )
            changes += differences(Associations(cluster, list(limits), {}), self.stored)
        account_commands.carry_out(cluster, changes)
        entries = {entry.key: entry for entry in self.stored.entries}
        for entry, _ in changes:
            entries[entry.key] = entry._replace(
                values={**entries[entry.key].values, **entry.values}
            )
        self.stored = self.stored._replace(entries=list(entries.values()))
