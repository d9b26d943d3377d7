"""The declared accounts against Slurm's database. Pure: the plan and the role share it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, Json, first_few, warning
from clustergen.host.spec.associations import Associations, Entry, forgetting, undeclared


class Database(NamedTuple):
    """What the controller knows of the declared accounts and their users."""

    stored: Associations
    last_declared: Associations | None = None
    groups: Mapping[str, Sequence[str] | None] = {}  # their members; None for an unknown group
    strangers: Sequence[str] = ()  # declared users who are no Unix users there
    is_shared: bool = False  # it serves other clusters too
    directory_users: Sequence[str] | None = None  # Slurm's that are not local; None with no SSSD

    def to_json(self) -> Json:
        last = self.last_declared and self.last_declared.to_json()
        return {**self._asdict(), "stored": self.stored.to_json(), "last_declared": last}

    @classmethod
    def from_json(cls, data: Json) -> Database:
        both = {key: data[key] and Associations.from_json(data[key]) for key in cls._fields[:2]}
        return cls(**{**data, **both})


class Comparison(NamedTuple):
    wanted: Associations
    stored: Associations
    surplus: list[Entry]
    findings: list[Finding]


def _resolve(associations: Associations, database: Database) -> tuple[Associations, list[Finding]]:
    """Groups become their members. Users whom the controller does not know wait for a later run:
    Slurm would cache the failed look-up and refuse their jobs even once they exist."""
    entries = {entry.key: entry for entry in associations.entries if entry.kind != "group"}
    findings, strangers = [], set(database.strangers)
    for group in (entry for entry in associations.entries if entry.kind == "group"):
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
                ("user", name, group.account), group._replace(kind="user", name=name)
            )
    if strangers:
        names = first_few(sorted(strangers))
        message = f"the controller has no Unix user for {names}, so Slurm was not told of them"
        fix = (
            "add them under `users:` in cluster.yaml, or create them on the hosts yourself; "
            "then apply again"
        )
        findings.append(warning("unknown-user", message, fix))
    kept = [e for e in entries.values() if not (e.kind == "user" and e.name in strangers)]
    defaults = {u: a for u, a in associations.default_accounts.items() if u not in strangers}
    return Associations(associations.cluster, kept, defaults), findings


def compare(declared: Associations, database: Database) -> Comparison:
    wanted, findings = _resolve(forgetting(declared, database.last_declared), database)
    named = declared._replace(entries=[*declared.entries, *wanted.entries])
    surplus = undeclared(named, database.stored)
    members = (name for names in database.groups.values() for name in names or ())
    unresolved = set(database.strangers).intersection(members)
    if any(finding.code == "unknown-group" for finding in findings):
        surplus = [entry for entry in surplus if entry.kind != "user"]  # they may be its members
    # A member who cannot be looked up just now is still a member.
    surplus = [e for e in surplus if not (e.kind == "user" and e.name in unresolved)]
    if database.is_shared:
        surplus = [entry for entry in surplus if entry.kind != "qos"]  # another may use them
    return Comparison(wanted, database.stored, surplus, findings)
