"""Brings Slurm's database to the associations by difference, and reads it back."""

from __future__ import annotations

import contextlib
import grp
import pwd
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Json, Refused, first_few
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core.programs import run
from clustergen.host.core.state import read_json, write_json
from clustergen.host.core.text_files import text_of
from clustergen.host.slurm import account_commands, account_removal, account_tree, sacctmgr, terms
from clustergen.host.slurm.account_reading import read
from clustergen.host.spec import settings
from clustergen.host.spec.account_comparison import (
    Comparison,
    Database,
    compare,
    modelled,
    no_longer_there,
)
from clustergen.host.spec.associations import (
    Associations,
    Entry,
    EntryChange,
    Kind,
    Values,
    differences,
)
from clustergen.host.spec.terms import changes_of_terms, terms_of
from clustergen.host.system import job_guard, receipts, users

_WORTH_A_LOAD = 40  # new entries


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


def observe(declared: Associations) -> Database:
    present = [entry for entry in declared.entries if entry.kind == Kind.GROUP]
    groups = {entry.name: members_of(entry.name) for entry in present}
    members = {("user", name, one.account) for one in present for name in groups[one.name] or ()}
    recorded, now = account_removal.once_declared(), members.union(declared.keys)
    once = [key for key in recorded if key not in now]
    named = {entry.name for entry in declared.entries if entry.kind == Kind.USER}
    named.update(name for _, name, _ in members)
    for kind, group, account in list(once):
        if kind == "group":
            once += [("user", name, account) for name in members_of(group) or ()]
    last, stored = read_json(account_removal.LAST_DECLARED), read(declared.cluster)
    return Database(
        stored=stored,
        directory_users=_from_the_directory(stored) if _has_directory() else None,
        last_declared=last and Associations.from_json(last),
        groups=groups,
        strangers=sorted(name for name in named if not users.find(name)),
        is_shared=len(sacctmgr.show("cluster", ("Cluster",))) > 1,
        once_declared=once,
        unrecorded_members=sorted(members.difference(recorded)),
        removed_users=account_removal.removed_users(),
        terms=terms.recorded(),
        today=terms.today(),
    )


def _tracked() -> set[str]:
    return {"/".join(filter(None, row.values())) for row in sacctmgr.show("tres", ("Type", "Name"))}


def _without_untracked(associations: Associations, tracked: set[str]) -> Associations:
    def known(values: Values) -> Values:
        return {k: v for k, v in values.items() if " " not in k or k.partition(" ")[2] in tracked}

    return associations._replace(
        entries=[e._replace(values=known(e.values)) for e in associations.entries]
    )


def _carry_out(wanted: Associations, stored: Associations, changes: list[EntryChange]) -> None:
    lifted = account_tree.below(stored, account_tree.moved(changes))
    lifted = lifted if lifted and account_tree.forgets_deep_members() else []
    if lifted:  # each account then moves while it has no account below it
        moves = [account_tree.move(entry, "root") for entry in reversed(lifted)]
        account_commands.carry_out(wanted.cluster, moves)
        changes = list(differences(wanted, modelled(read(wanted.cluster), wanted)))
    if sum(change.before is None for change in changes) > _WORTH_A_LOAD:
        account_commands.load(wanted, stored, changes)
        changes = list(differences(wanted, modelled(read(wanted.cluster), wanted)))
    # A new user's default is the first account to be added, which the second round corrects.
    for _ in range(2):
        if changes:
            account_commands.carry_out(wanted.cluster, changes)
            changes = list(differences(wanted, modelled(read(wanted.cluster), wanted)))
    named = wanted.keys
    returns = [account_tree.move(e, e.values["Parent"]) for e in lifted if e.key not in named]
    account_commands.carry_out(wanted.cluster, returns)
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
    with contextlib.nullcontext() if dry_run else apply_lock.alone("accounts"):
        return _converge(declared, early, dry_run, options, accept_job_loss)


def _converge(
    declared: Associations, early: bool, dry_run: bool, options: Options, accept_job_loss: bool
) -> Json:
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
        # The wanted entries have the groups' members, who go again when they leave the group.
        account_removal.note_declared({*declared.keys, *comparison.wanted.keys})
        _carry_out(wanted, comparison.stored, changes)
        for change in resets:
            account_commands.carry_out(cluster, [change])
    if early and not dry_run:
        terms.before_slurmctld_starts(declared)
    if not (dry_run or early):
        if removed:
            account_removal.remove(removed, read(cluster), accept_job_loss)
        account_removal.note_gone(no_longer_there(database, removed))
        write_json(account_removal.LAST_DECLARED, declared.to_json())
        terms.record(declared)
        if (own := terms_of(declared)).entries:
            terms.enforce(own)
    changes += () if early else changes_of_terms(declared, database.terms)
    return {
        "changed": bool(changes or resets or removed),
        "changes": [*map(str, (*changes, *resets)), *(f"remove {entry}" for entry in removed)],
        "findings": [finding.to_json() for finding in comparison.findings],
    }
