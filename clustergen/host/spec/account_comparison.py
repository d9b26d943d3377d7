"""The declared accounts against Slurm's database. Pure: the plan and the role share it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, first_few, warning
from clustergen.host.spec.associations import (
    Associations,
    Entry,
    EntryChange,
    Key,
    Kind,
    differences,
    forgetting,
    undeclared,
    with_whole_qos_lists,
)
from clustergen.host.spec.terms import in_force, terms_of

_LIMITS = ("Share", "GrpTRES", "GrpJobs", "GrpSubmit")
_OF_A_JOB = ("MaxTRES", "MaxWall", "QOS", "DefaultQOS")
_OTHER_LIMITS = (
    *("GrpTRESMins", "GrpTRESRunMins", "GrpWall", "GrpJobsAccrue"),
    *("MaxTRESMins", "MaxTRESPerNode", "MinPrioThreshold"),
)
_OTHER_COUNTS = ("MaxJobs", "MaxJobsAccrue", "MaxSubmit", "Priority")
# sacctmgr's fields that have a field in the model, and those that only `conf:` can set.
MODELLED = {
    "account": (*_LIMITS, *_OF_A_JOB),
    "user": _LIMITS,
    "qos": (
        *("Priority", "UsageFactor", "PreemptMode", "Preempt", "Flags", "MaxTRES", "MaxWall"),
        *("GrpTRES", "GrpJobs", "GrpSubmit", "MaxTRESPU", "MaxJobsPU", "MaxSubmitPU"),
        *("MaxTRESPA", "MaxJobsPA", "MaxSubmitPA"),
    ),
}
ONLY_BY_HAND: dict[str, tuple[str, ...]] = {
    "account": (*_OTHER_LIMITS, *_OTHER_COUNTS),
    "user": (*_OF_A_JOB, *_OTHER_LIMITS, *_OTHER_COUNTS),
    "qos": (*_OTHER_LIMITS, "MinTRES", "GraceTime", "UsageThreshold", "LimitFactor"),
}
ONLY_BY_HAND["qos"] += ("MaxJobsAccruePU", "MaxJobsAccruePA", "PreemptExemptTime")
ONLY_BY_HAND["qos"] += ("MaxTRESRunMinsPU", "MaxTRESRunMinsPA")
# These stay as they are in an entry that does not name them.
_ONLY_IF_NAMED = ("Comment", "Organization", "AdminLevel")
BY_HAND_FIELDS = sorted({"AdminLevel", "Coordinators"}.union(*ONLY_BY_HAND.values()))


class Database(NamedTuple):
    """What the controller knows of the declared accounts and their users."""

    stored: Associations
    last_declared: Associations | None = None
    groups: Mapping[str, Sequence[str] | None] = {}  # their members; None for an unknown group
    strangers: Sequence[str] = ()  # declared users who are no Unix users there
    is_shared: bool = False  # it serves other clusters too
    directory_users: Sequence[str] | None = None  # Slurm's that are not local; None with no SSSD
    once_declared: Sequence[Key] = ()  # what an earlier model declared, and this one does not
    unrecorded_members: Sequence[Key] = ()  # of the groups; no `apply` has seen them there yet
    removed_users: Sequence[Key] = ()  # whom `apply` has removed before
    terms: Associations | None = None  # the budgets and last days that the controller goes by
    today: str = ""  # there


class Comparison(NamedTuple):
    wanted: Associations
    stored: Associations  # with only the fields that the model can set
    surplus: list[Entry]  # all that the model does not name, in an order for their removal
    findings: list[Finding]
    former: list[Entry]  # of the surplus, what the model once declared and nothing else needs
    by_hand: list[EntryChange]  # each clears a field that the model cannot set


def _resolve(associations: Associations, database: Database) -> tuple[Associations, list[Finding]]:
    """Groups become their members. Users whom the controller does not know wait for a later run:
    Slurm would cache the failed look-up and refuse their jobs even once they exist."""
    entries = {entry.key: entry for entry in associations.entries if entry.kind != Kind.GROUP}
    findings, strangers = [], set(database.strangers)
    for group in (entry for entry in associations.entries if entry.kind == Kind.GROUP):
        members = database.groups.get(group.name)
        if members is None:
            message = f"the controller knows no Unix group {group.name}, named in {group.account}"
            fix = "create it, or see that the directory answers, and apply again"
            findings.append(warning("unknown-group", message, fix))
        elif not members and database.directory_users is not None:
            message = f"the directory gives no members for {group.name}, named in {group.account}"
            fix = "nobody is removed for that; if it is empty, take it out of the model"
            findings.append(warning("unknown-group", message, fix))
        for name in members or ():
            entries.setdefault(
                ("user", name, group.account), group._replace(kind=Kind.USER, name=name)
            )
    if strangers:
        names = first_few(sorted(strangers))
        message = f"the controller has no Unix user for {names}, so Slurm was not told of them"
        fix = (
            "add them under `users:` in cluster.yaml, or create them on the hosts yourself; "
            "then apply again"
        )
        findings.append(warning("unknown-user", message, fix))
    of_users = (Kind.USER, Kind.COORDINATOR)
    kept = [e for e in entries.values() if not (e.kind in of_users and e.name in strangers)]
    defaults = {u: a for u, a in associations.default_accounts.items() if u not in strangers}
    return Associations(associations.cluster, kept, defaults), findings


def field_of(change: EntryChange) -> str:
    """Of a change in `by_hand`."""
    return next(iter(change.entry.values), "Coordinators").partition(" ")[0]


def modelled(stored: Associations, wanted: Associations) -> Associations:
    """Without the fields that are only set by hand, unless the wanted entry names them."""
    named = {entry.key: entry.values for entry in wanted.entries}

    def kept(entry: Entry) -> Entry:
        by_hand = (*ONLY_BY_HAND.get(entry.kind, ()), *_ONLY_IF_NAMED)
        own = named.get(entry.key, ())
        values = entry.values.items()
        return entry._replace(
            values={k: v for k, v in values if k in own or k.partition(" ")[0] not in by_hand}
        )

    return stored._replace(entries=list(map(kept, stored.entries)))


def own_coordinators(stored: Associations) -> list[Entry]:
    """Without those who coordinate an account only through the one above it."""
    keys = stored.keys
    parents = {e.name: e.values.get("Parent") for e in stored.entries if e.kind == Kind.ACCOUNT}
    all_of_them = (entry for entry in stored.entries if entry.kind == Kind.COORDINATOR)
    return [e for e in all_of_them if (e.kind, e.name, parents.get(e.account)) not in keys]


def _privileges(whole: Associations, database: Database) -> Iterator[EntryChange]:
    """They hold in every cluster of the database, so those of a shared one are left alone."""
    if database.is_shared:
        return
    keys, stored = whole.keys, database.stored
    members = [entry for entry in whole.entries if entry.kind == Kind.USER]
    users = {e.name for e in members} - {e.name for e in members if "AdminLevel" in e.values}
    levels = {e.name: e.values["AdminLevel"] for e in stored.entries if "AdminLevel" in e.values}
    for user in sorted(users.intersection(levels) - {"root"}):
        level = {"AdminLevel": levels[user]}
        yield EntryChange(Entry(Kind.USER, user, "", {"AdminLevel": ""}), level)
    for entry in own_coordinators(stored):
        is_declared = entry.key in keys or entry.key in database.once_declared
        if ("account", entry.account, "") in keys and not is_declared:
            yield EntryChange(entry, {})


def _by_hand(wanted: Associations, database: Database) -> Iterator[EntryChange]:
    """An adopted database has more than the model says, and keeps it."""
    whole = wanted._replace(entries=[entry for entry in wanted.entries if not entry.partial])
    named = {entry.key: entry.values for entry in whole.entries}
    for entry, before in differences(whole, database.stored):
        for field in entry.values if before and entry.key in named else ():
            if (
                field.partition(" ")[0] in ONLY_BY_HAND[entry.kind]
                and field not in named[entry.key]
            ):
                yield EntryChange(entry._replace(values={field: ""}), before)
    yield from _privileges(whole, database)


def _former(surplus: Sequence[Entry], wanted: Associations, database: Database) -> list[Entry]:
    """An account or a QOS stays for as long as someone else's entry needs it."""
    once, former = set(database.once_declared), list[Entry]()
    left = {entry.key: entry for entry in (*database.stored.entries, *wanted.entries)}

    def is_needed(entry: Entry) -> bool:
        fields = ("QOS", "DefaultQOS", "Preempt") if entry.kind == Kind.QOS else ("Parent",)
        return entry.kind in (Kind.ACCOUNT, Kind.QOS) and any(
            (
                entry.kind == Kind.ACCOUNT
                and other.account == entry.name
                and other.kind != Kind.COORDINATOR
            )
            or any(entry.name in re.split("[,+]", other.values.get(f, "")) for f in fields)
            for other in left.values()
        )

    for entry in surplus:
        if entry.key in once and not is_needed(entry):
            former.append(entry)
            del left[entry.key]
    return former


def no_longer_there(database: Database, removed: Sequence[Entry]) -> set[Key]:
    """What was just removed, or was once declared and is gone. A group goes with its users."""
    gone, once = {entry.key for entry in removed}, set(database.once_declared)
    left = once & (database.stored.keys - gone)
    accounts = {account for kind, _, account in left if kind == "user"}
    return gone | {key for key in once - left if key[0] != "group" or key[2] not in accounts}


def _wanted_today(declared: Associations, database: Database) -> Associations:
    wanted = forgetting(forgetting(declared, database.last_declared), database.terms)
    stored = {entry.key: entry.values for entry in database.stored.entries}
    dated = terms_of(wanted).keys
    entries = [
        in_force(e, stored.get(e.key, {}), database.today) if e.key in dated else e
        for e in wanted.entries
    ]
    return wanted._replace(entries=with_whole_qos_lists(entries, database.stored.entries))


def compare(declared: Associations, database: Database) -> Comparison:
    wanted, findings = _resolve(_wanted_today(declared, database), database)
    named = declared._replace(entries=[*declared.entries, *wanted.entries])
    surplus = undeclared(named, database.stored)
    # Coordinators whom the model never named are among the privileges that were set by hand.
    once_ours = {e.key for e in own_coordinators(database.stored)}.intersection(
        database.once_declared
    )
    surplus = [e for e in surplus if e.kind != Kind.COORDINATOR or e.key in once_ours]
    members = (name for names in database.groups.values() for name in names or ())
    unresolved = set(database.strangers).intersection(members)
    if any(finding.code == "unknown-group" for finding in findings):
        surplus = [entry for entry in surplus if entry.kind != Kind.USER]  # they may be its members
    # A member who cannot be looked up just now is still a member.
    surplus = [e for e in surplus if not (e.kind == Kind.USER and e.name in unresolved)]
    if database.is_shared:
        surplus = [entry for entry in surplus if entry.kind != Kind.QOS]  # another may use them
    return Comparison(
        wanted,
        modelled(database.stored, wanted),
        surplus,
        findings,
        _former(surplus, wanted, database),
        list(_by_hand(wanted, database)),
    )
