"""What an entry of the database says about time: budgets, and when a membership or a grant ends.

Slurm has no such fields. They stand among an entry's values, and become Slurm's limits here.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from clustergen.host.spec.associations import (
    Associations,
    Entry,
    EntryChange,
    Key,
    Kind,
    Values,
    qos_of,
)
from clustergen.host.spec.budgets import ON_ALL_JOBS, ON_ONE_JOB, Budget

BUDGET = "Budget"
UNDER_BUDGET = "UnderBudget"  # of the account above that has one
UNTIL = "Until"  # the last day of a membership; "Until high" is that of a grant of the QOS high
# At zero, each keeps new jobs out. A QOS's limit hides the association's, but only one of a kind.
CLOSING = ("GrpSubmit", "MaxSubmit", "GrpJobs", "MaxJobs")


def is_term(field: str) -> bool:
    return field.partition(" ")[0] in (BUDGET, UNDER_BUDGET, UNTIL)


def terms_of(declared: Associations) -> Associations:
    """The entries that have terms, with no other value."""
    own = ((e, {k: v for k, v in e.values.items() if is_term(k)}) for e in declared.entries)
    entries = [entry._replace(values=values, partial=False) for entry, values in own if values]
    return Associations(declared.cluster, entries, {})


def budgets_of(declared: Associations) -> dict[str, Budget]:
    return {e.name: Budget.parse(text) for e in declared.entries if (text := e.values.get(BUDGET))}


def changes_of_terms(declared: Associations, kept: Associations | None) -> Iterator[EntryChange]:
    """`kept` are the terms that the controller goes by now."""
    now = {entry.key: entry for entry in terms_of(declared).entries}
    was = {entry.key: entry for entry in kept.entries} if kept else {}
    for key, entry in {**was, **now}.items():
        before, after = (side[key].values if key in side else {} for side in (was, now))
        fields = (field for field in {**before, **after} if before.get(field) != after.get(field))
        if changed := {field: after.get(field, "") for field in fields}:
            yield EntryChange(entry._replace(values=changed), before)


def _ended(values: Values, today: str) -> set[str]:
    """The QOS whose grants have ended, and an empty name if the membership has."""
    days = ((field.partition(" "), day) for field, day in values.items())
    return {qos for (name, _, qos), day in days if name == UNTIL and "" < day < today}


def in_force(entry: Entry, stored: Values, today: str) -> Entry:
    """The entry in Slurm's own fields. An empty term is one that the model no longer has."""
    values = {field: value for field, value in entry.values.items() if not is_term(field)}
    ended = _ended(entry.values, today)
    if "" in ended:
        values |= dict.fromkeys(CLOSING, "0")
    elif UNTIL in entry.values:
        values = {**{field: "" for field in CLOSING if stored.get(field) == "0"}, **values}
    if grants := ended - {""}:
        names = values.get("QOS", "").split(",")
        values["QOS"] = ",".join(name for name in names if name.lstrip("+") not in grants)
        values |= {"DefaultQOS": ""} if values.get("DefaultQOS") in grants else {}
    for field, terms in ((ON_ALL_JOBS, [BUDGET]), (ON_ONE_JOB, [BUDGET, UNDER_BUDGET])):
        # While there is a budget, its limits follow the account's use, and not the plan.
        if own := [entry.values[term] for term in terms if term in entry.values]:
            values.setdefault(field, stored.get(field, "") if any(own) else "")
    return entry._replace(values=values)


def expiries(terms: Associations, stored: Associations, today: str) -> Iterator[EntryChange]:
    """What has ended and is still open. This only ever takes away."""
    present: Mapping[Key, Values] = {entry.key: entry.values for entry in stored.entries}
    for entry in (e for e in terms.entries if e.kind == Kind.USER and e.key in present):
        before, ended = present[entry.key], _ended(entry.values, today)
        values = {field: "0" for field in CLOSING if "" in ended and before.get(field) != "0"}
        inherited = qos_of(present, ("account", entry.account, ""))
        own = qos_of(present, entry.key)
        if grants := (ended & own) - inherited:
            values["QOS"] = "" if own - grants == inherited else ",".join(sorted(own - grants))
            values |= {"DefaultQOS": ""} if before.get("DefaultQOS") in grants else {}
        if values:
            yield EntryChange(entry._replace(values=values), before)
