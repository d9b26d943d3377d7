"""Brings Slurm's database to the associations by difference, and reads it back."""

from __future__ import annotations

import grp
import itertools
import pwd
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Json, Refused, first_few
from clustergen.host.core import atomic
from clustergen.host.core.programs import output, run
from clustergen.host.core.state import read_json, write_json
from clustergen.host.core.text_files import text_of
from clustergen.host.slurm import account_removal, sacctmgr
from clustergen.host.spec import settings
from clustergen.host.spec.account_comparison import (
    MODELLED,
    ONLY_BY_HAND,
    Comparison,
    Database,
    compare,
    modelled,
    no_longer_there,
)
from clustergen.host.spec.associations import (
    UNSET,
    Associations,
    Entry,
    EntryChange,
    Kind,
    Values,
    differences,
    tres_values,
)
from clustergen.host.system import job_guard, receipts, users

_ASSOCIATION = (*MODELLED["account"], *ONLY_BY_HAND["account"])
_QOS = (*MODELLED["qos"], *ONLY_BY_HAND["qos"])
_SET_AS = {
    "Share": "Fairshare",
    "GrpSubmit": "GrpSubmitJobs",
    "MaxTRES": "MaxTRESPerJob",
    "MaxTRESPU": "MaxTRESPerUser",
    "MaxJobsPU": "MaxJobsPerUser",
    "MaxSubmitPU": "MaxSubmitJobsPerUser",
    "MaxTRESPA": "MaxTRESPerAccount",
    "MaxJobsPA": "MaxJobsPerAccount",
    "MaxSubmitPA": "MaxSubmitJobsPerAccount",
    "MaxSubmit": "MaxSubmitJobs",
    "MaxTRESMins": "MaxTRESMinsPerJob",
    "MinTRES": "MinTRESPerJob",
    "Flags": "Flags+",
}
_BATCH = 200  # names in one command
_WORTH_A_LOAD = 40  # new entries
_NOT_LOADED = ("Parent", "Description", "QOS", "DefaultQOS", "MaxWall")  # commands set these


def _values(row: dict[str, str], fields: Sequence[str]) -> Values:
    values: Values = {}
    for field in (field for field in fields if row[field]):
        if "TRES" in field:
            values.update(tres_values(field, row[field]))
        else:
            values[field] = ",".join(sorted(row[field].split(",")))
    return values


def read(cluster: str) -> Associations:
    """Each entry's own values, without those that it inherits."""
    entries = [
        Entry(Kind.QOS, row["Name"], "", _values(row, _QOS))
        for row in sacctmgr.show("qos", ("Name", *_QOS))
    ]
    about = {row["Account"]: row["Descr"] for row in sacctmgr.show("account", ("Account", "Descr"))}
    fields = ("Account", "ParentName", "User", "Partition", *_ASSOCIATION)
    for row in sacctmgr.show("assoc", fields, f"cluster={cluster}", "woplimits", "withrawqos"):
        if row["User"] and not row["Partition"]:
            entries.append(
                Entry(Kind.USER, row["User"], row["Account"], _values(row, _ASSOCIATION))
            )
        elif not row["User"]:
            own = {"Parent": row["ParentName"], "Description": about.get(row["Account"], "")}
            entries.append(
                Entry(Kind.ACCOUNT, row["Account"], "", {**own, **_values(row, _ASSOCIATION)})
            )
    rows = sacctmgr.show("user", ("User", "DefaultAccount"), f"cluster={cluster}")
    return Associations(
        cluster,
        entries,
        {row["User"]: row["DefaultAccount"] for row in rows if row["DefaultAccount"]},
    )


def _has_directory() -> bool:
    return receipts.path_of("sssd").exists()


def members_of(group: str) -> list[str] | None:
    if _has_directory():  # SSSD asks again, and answers from its cache if the directory is down
        run("sss_cache", "--group", group)
    try:
        found = grp.getgrnam(group)
    except KeyError:
        return None
    return sorted({*found.gr_mem, *(u.pw_name for u in pwd.getpwall() if u.pw_gid == found.gr_gid)})


def _from_the_directory(stored: Associations) -> list[str]:
    local = {line.partition(":")[0] for line in (text_of("/etc/passwd") or "").splitlines()}
    return sorted({entry.name for entry in stored.entries if entry.kind == Kind.USER} - local)


def _privileges(cluster: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each user's AdminLevel where she has one, and the accounts that she coordinates."""
    fields = ("User", "AdminLevel", "Coordinators")
    rows = sacctmgr.show("user", fields, "withcoord", f"cluster={cluster}")
    return (
        {row["User"]: row["AdminLevel"] for row in rows if row["AdminLevel"] not in ("None", "")},
        {row["User"]: row["Coordinators"].split(",") for row in rows if row["Coordinators"]},
    )


def observe(declared: Associations) -> Database:
    now = declared.keys
    once = [key for key in account_removal.once_declared() if key not in now]
    present = [entry.name for entry in declared.entries if entry.kind == Kind.GROUP]
    groups = {name: members_of(name) for name in present}
    named = {entry.name for entry in declared.entries if entry.kind == Kind.USER}
    named.update(name for members in groups.values() for name in members or ())
    for kind, group, account in list(once):
        if kind == "group":
            once += [("user", name, account) for name in members_of(group) or ()]
    last, stored = read_json(account_removal.LAST_DECLARED), read(declared.cluster)
    admin_levels, coordinated = _privileges(declared.cluster)
    return Database(
        stored=stored,
        directory_users=_from_the_directory(stored) if _has_directory() else None,
        last_declared=last and Associations.from_json(last),
        groups=groups,
        strangers=sorted(name for name in named if not users.find(name)),
        is_shared=len(sacctmgr.show("cluster", ("Cluster",))) > 1,
        once_declared=once,
        removed_users=account_removal.removed_users(),
        admin_levels=admin_levels,
        coordinated=coordinated,
    )


def _arguments(values: Values) -> list[str]:
    arguments: dict[str, list[str]] = {}
    for key, value in values.items():
        field, _, resource = key.partition(" ")
        text = value or UNSET.get(field, "-1")
        arguments.setdefault(_SET_AS.get(field, field), []).append(
            f"{resource}={text}" if resource else text
        )
    return [f"{field}={','.join(texts)}" for field, texts in arguments.items()]


def _commands(cluster: str, changes: Sequence[EntryChange]) -> Iterator[list[str]]:
    """Users of one account that change alike share a command."""

    def alike(change: EntryChange) -> tuple[object, ...]:
        entry = change.entry
        own = entry.kind != Kind.USER and entry.name
        return entry.kind, own, entry.account, change.before is None, entry.values

    # QOS can name each other, so all exist before any is set.
    new_qos = [c.entry.name for c in changes if c.entry.kind == Kind.QOS and c.before is None]
    if new_qos:
        yield ["add", "qos", f"name={','.join(new_qos)}"]
    for _, group in itertools.groupby(changes, alike):
        batch = list(group)
        for start in range(0, len(batch), _BATCH):
            yield from _command(cluster, batch[start : start + _BATCH])


def _command(cluster: str, batch: Sequence[EntryChange]) -> Iterator[list[str]]:
    entry, is_new = batch[0].entry, batch[0].before is None
    if entry.kind == Kind.COORDINATOR:
        yield ["delete", "coordinator", f"account={entry.account}", f"user={entry.name}"]
        return
    where = [f"name={','.join(change.entry.name for change in batch)}"]
    where += [f"cluster={cluster}"] if entry.kind != Kind.QOS else []
    where += [f"account={entry.account}"] if entry.account else []
    if is_new and entry.kind != Kind.QOS:
        yield ["add", entry.kind, *where, *_arguments(entry.values)]
        return
    values = dict(entry.values)
    # Slurm refuses a move with other changes, and a QOS list that leaves out the default.
    parts: list[Values] = [
        {field: values.pop(field)} for field in ("Parent", "Description") if field in values
    ]
    parts += [values] if values else []
    for part in parts:
        scope = where[:1] if {"Description", "AdminLevel"} & set(part) else where
        yield ["modify", entry.kind, "where", *scope, "set", *_arguments(part)]


def _tracked() -> set[str]:
    return {"/".join(filter(None, row.values())) for row in sacctmgr.show("tres", ("Type", "Name"))}


def _without_untracked(associations: Associations, tracked: set[str]) -> Associations:
    def known(values: Values) -> Values:
        return {k: v for k, v in values.items() if " " not in k or k.partition(" ")[2] in tracked}

    return associations._replace(
        entries=[e._replace(values=known(e.values)) for e in associations.entries]
    )


def _load(wanted: Associations, stored: Associations, changes: Sequence[EntryChange]) -> None:
    """Adds new accounts and users by file, which is several times faster than by commands.

    A load never removes, and is given nothing that exists: it would store such a QOS list wrongly.
    """
    new = [change.entry for change in changes if change.before is None]
    homes = {
        e.name: e.account
        for e in reversed(new)
        if e.kind == Kind.USER and e.name not in stored.default_accounts
    }
    lines, above = [f"Cluster - '{wanted.cluster}'"], ""
    for entry in new:
        if entry.kind != Kind.ACCOUNT and (
            entry.kind != Kind.USER or homes.get(entry.name) != entry.account
        ):
            continue
        values = {key: value for key, value in entry.values.items() if key not in _NOT_LOADED}
        values |= {"DefaultAccount": entry.account} if entry.account else {}
        options = (":{}='{}'".format(*argument.split("=", 1)) for argument in _arguments(values))
        parent = entry.account or entry.values["Parent"]
        lines += [f"Parent - '{parent}'"] if parent != above else []  # each costs a look-up
        lines.append(f"{entry.kind.title()} - '{entry.name}'{''.join(options)}")
        above = parent
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines) + "\n")
        file.flush()
        output("sacctmgr", "-i", "load", f"file={file.name}", timeout=3600)


def _carry_out(wanted: Associations, stored: Associations, changes: list[EntryChange]) -> None:
    if sum(change.before is None for change in changes) > _WORTH_A_LOAD:
        _load(wanted, stored, changes)
        changes = list(differences(wanted, modelled(read(wanted.cluster), wanted)))
    # A new user's default is the first account to be added, which the second round corrects.
    for _ in range(2):
        if changes:
            for command in _commands(wanted.cluster, changes):
                sacctmgr.change(*command)
            changes = list(differences(wanted, modelled(read(wanted.cluster), wanted)))
    if changes:
        message = f"sacctmgr reported success, and the database still needs: {changes[0]}"
        raise Refused.of("accounts-differ", message, "see /var/log/slurm/slurmdbd.log")


def _adopt_cluster_id(cluster: str) -> None:
    """From 24.11 slurmctld stops if the id in its saved state is not the database's.

    The two differ when the database has come to know the cluster after slurmctld first ran.
    """
    path = Path(settings.read().state_dir, "clustername")
    name, has_id, own = (text_of(str(path)) or "").partition("|")
    if name == cluster and has_id:
        (row,) = sacctmgr.show("cluster", ("ID",), f"cluster={cluster}")
        if row["ID"] != own.strip():
            status = path.stat()
            atomic.write(path, f"{name}|{row['ID']}".encode(), owner=(status.st_uid, status.st_gid))


def _to_remove(
    comparison: Comparison, prune: bool, remove_former: bool, planned: set[str] | None
) -> list[Entry]:
    if prune:
        return comparison.surplus
    former = comparison.former if remove_former else []
    return [entry for entry in former if planned is None or str(entry) in planned]


class Options(NamedTuple):
    """What a plan lets `converge` do."""

    prune: bool = False
    planned: str | None = None  # a line for each entry that may change, if the plan could tell
    new_database: bool = False
    remove_former: bool = False
    reset: str = ""  # a line for each setting that was made by hand, and that the plan takes back


def converge(
    declared: Associations,
    early: bool,
    dry_run: bool,
    options: Options = Options(),  # noqa: B008
    accept_job_loss: bool = False,
) -> Json:
    """`early` is before slurmctld starts: a limit on GPUs has to wait until it registers them."""
    prune, planned, new_database, remove_former, reset = options
    cluster, lines = declared.cluster, None if planned is None else set(planned.splitlines())
    if not dry_run and {"Cluster": cluster} not in sacctmgr.show("cluster", ("Cluster",)):
        sacctmgr.change("add", "cluster", cluster)
        new_database = True
    if new_database and not dry_run:
        _adopt_cluster_id(cluster)
    database = observe(declared)
    comparison = compare(declared, database)
    wanted = _without_untracked(comparison.wanted, _tracked()) if early else comparison.wanted
    changes = list(differences(wanted, comparison.stored))
    removed = [] if early else _to_remove(comparison, prune, remove_former, lines)
    resets = [] if early else [c for c in comparison.by_hand if str(c) in reset.splitlines()]
    touched = {*(str(change.entry) for change in changes), *map(str, removed)}
    if lines is not None and (others := sorted(touched - lines)):
        raise job_guard.unplanned(f"the database needs a change to {first_few(others, 8)}")
    if not dry_run:
        account_removal.note_declared(declared.keys)
        _carry_out(wanted, comparison.stored, changes)
        for command in (command for change in resets for command in _command(cluster, [change])):
            sacctmgr.change(*command)
    if not (dry_run or early):
        if removed:
            account_removal.remove(removed, read(cluster), accept_job_loss)
        account_removal.note_gone(no_longer_there(database, removed))
        write_json(account_removal.LAST_DECLARED, declared.to_json())
    return {
        "changed": bool(changes or resets or removed),
        "changes": [*map(str, (*changes, *resets)), *(f"remove {entry}" for entry in removed)],
        "findings": [finding.to_json() for finding in comparison.findings],
    }
