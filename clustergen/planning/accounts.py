"""What changes in Slurm's database."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, error, first_few, warning
from clustergen.host.spec.account_comparison import Comparison, Database, compare, field_of
from clustergen.host.spec.associations import Associations, Entry, EntryChange, Kind, differences
from clustergen.host.spec.observed import ControllerState
from clustergen.host.spec.terms import CLOSING, budgets_of, changes_of_terms
from clustergen.model.lowering.associations import associations_of
from clustergen.planning import access
from clustergen.planning.plan import Accounts, Options
from clustergen.planning.running import Running
from clustergen.rendering.desired import Desired
from clustergen.steps import Action, Loss, Step

_WHERE_THE_DATABASE_IS = ("dbdhost", "storagehost", "storageport", "storageloc")


class AccountWork(NamedTuple):
    orders: Accounts | None = None  # None: the database stays as it is
    steps: tuple[Step, ...] = ()
    findings: tuple[Finding, ...] = ()
    removed: tuple[Entry, ...] = ()
    before: Associations | None = None  # the database now and after the plan, if it can be read
    after: Associations | None = None


def _access_steps(
    now: Running | None,
    desired: Desired,
    controller: ControllerState,
    options: Options,
    both: tuple[Associations, Associations],
    excused: Collection[str] = (),
) -> tuple[Step, ...]:
    if not now:
        return ()
    config = desired.site.config if "slurm" in options.parts else now.live
    active = {job.user for job in controller.jobs}
    sides = (now.live, both[0]), (config, both[1])
    return tuple(access.steps(*sides, active, controller.groups, excused))


def _unread(
    desired: Desired, controller: ControllerState, now: Running | None, options: Options
) -> AccountWork:
    """The database is new, about to be restored, or away. Nothing is removed from it unseen."""
    config, declared = desired.site.config, associations_of(desired.site.cluster)
    is_new = bool(now and (not now.config.has_database or _moves(now)))
    has_groups = any(entry.kind == Kind.GROUP for entry in declared.entries)
    # What a database that is away holds is not known, and nor are a Unix group's members.
    is_known = now and not now.config.has_database and not has_groups
    both = (declared._replace(entries=[]), declared)
    steps = _access_steps(now, desired, controller, options, both) if is_known else ()
    if not config.has_database or "accounts" not in options.parts:
        return AccountWork(steps=steps)
    findings = []
    if options.prune and now:
        message = "the database cannot be read now, so this run removes nothing from it"
        findings.append(warning("not-pruned", message, "apply with --prune again afterwards"))
    step = Step("set up the QOS, accounts and users", Action.ACCOUNTS)
    return AccountWork(Accounts(None, False, is_new), (step, *steps), tuple(findings))


def _moves(now: Running) -> bool:
    return any(c.is_slurmdbds and c.difference.key in _WHERE_THE_DATABASE_IS for c in now.changes)


def _leavers(declared: Associations, surplus: Sequence[Entry]) -> Iterator[Finding]:
    for account in dict.fromkeys(e.account for e in declared.entries if e.kind == Kind.GROUP):
        if names := [e.name for e in surplus if e.kind == Kind.USER and e.account == account]:
            message = f"in account {account}, but in none of its groups: {first_few(names, 50)}"
            yield warning("left-group", message, "they stay in the account until you pass --prune")


def _left_alone(declared: Associations, kept: Sequence[Entry], database: Database) -> list[Finding]:
    if not kept:
        return []
    message = f"the model does not name {len(kept)} of the database's entries: {first_few(kept, 8)}"
    fix = "they are left as they are; `apply --prune` removes them"
    leavers = _leavers(declared, kept) if database.directory_users is not None else ()
    return [warning("undeclared-entries", message, fix), *leavers]


def _removed(desired: Desired, comparison: Comparison, options: Options) -> list[Entry]:
    if "accounts" not in options.parts:
        return []
    if options.prune:
        return comparison.surplus
    former = comparison.former if desired.site.cluster.offboarding.users else []
    # slurmctld stops on a QOS that its files name, and the database lacks.
    return [entry for entry in former if entry.kind != Kind.QOS or "slurm" in options.parts]


def _as_changes(terms: Associations | None) -> list[EntryChange]:
    return [EntryChange(entry, {}) for entry in terms.entries] if terms else []


def _step(change: EntryChange) -> Step:
    """A last day that has passed already shuts a member out at once."""
    is_closed = change.before is not None and "0" in map(change.entry.values.get, CLOSING)
    users = (change.entry.name,) if is_closed and change.entry.kind == Kind.USER else ()
    return Step(str(change), Action.ACCOUNTS, users=users)


def _unsafe(desired: Desired, database: Database, options: Options) -> Iterator[Finding]:
    """Without `safe`, Slurm kills the running jobs of an account that has used its budget."""
    is_safe = desired.site.config.settings.words("AccountingStorageEnforce") & {"safe", "all"}
    stays = database.terms and budgets_of(database.terms) and "accounts" not in options.parts
    if stays and "slurm" in options.parts and not is_safe:
        message = "the budgets have to go before Slurm stops holding them safely"
        yield error("bad-usage", message, "add accounts to --only")


def _reset_step(change: EntryChange) -> Step:
    text = (
        f"{change} (it was set with sacctmgr; accounting.set_by_hand can keep {field_of(change)})"
    )
    return Step(text, Action.ACCOUNTS, loses=Loss.ACCESS)


def _adopted_members(comparison: Comparison, database: Database) -> Iterator[Step]:
    """A member who is in Slurm already needs no change there, but has to be recorded as ours."""
    keys = set(database.unrecorded_members) & comparison.wanted.keys & database.stored.keys
    if names := sorted({name for _, name, _ in keys}):
        text = f"record who is in the accounts' groups, to follow who leaves: {first_few(names)}"
        yield Step(text, Action.ACCOUNTS)


def _of_the_database(
    desired: Desired,
    controller: ControllerState,
    database: Database,
    now: Running | None,
    options: Options,
) -> AccountWork:
    cluster, acting = desired.site.cluster, "accounts" in options.parts
    declared = associations_of(cluster)
    comparison = compare(declared, database)
    changes = list(differences(comparison.wanted, comparison.stored)) if acting else []
    removed, kept = _removed(desired, comparison, options), cluster.accounting.set_by_hand
    resets = [change for change in comparison.by_hand if acting and field_of(change) not in kept]
    of_terms = list(changes_of_terms(declared, database.terms)) if acting else []
    before = access.after_changes(database.stored, _as_changes(database.terms), [])
    after = access.after_changes(before, [*changes, *of_terms, *resets], removed)
    # --prune accepts what its own removals take away, and no other loss.
    unasked = access.after_changes(database.stored, changes, [] if options.prune else removed)
    members = {entry.name for entry in after.entries if entry.kind == Kind.USER}
    pruned = {e.name for e in removed if options.prune and e.kind == Kind.USER} - members
    follows_groups = acting and cluster.offboarding.users
    adopted = list(_adopted_members(comparison, database)) if follows_groups else []
    steps = (
        *map(_step, (*changes, *of_terms)),
        *adopted,
        *map(_reset_step, resets),
        *(Step(f"remove {entry}", Action.ACCOUNTS) for entry in removed),
        *_access_steps(now, desired, controller, options, (database.stored, unasked), pruned),
    )
    entries = [*(change.entry for change in changes), *removed]
    # A user's first account becomes the default, which a second command may have to correct.
    names = [*map(str, entries), *(f"user {e.name}" for e in entries if e.kind == Kind.USER)]
    orders = Accounts(
        tuple(dict.fromkeys(names)),
        prune=options.prune and bool(removed),
        remove_former=bool(removed),
        reset=tuple(map(str, resets)),
    )
    gone = {entry.key for entry in removed}
    left = _left_alone(declared, [e for e in comparison.surplus if e.key not in gone], database)
    return AccountWork(
        orders if entries or resets or of_terms or adopted else None,
        steps,
        (*comparison.findings, *left, *_unsafe(desired, database, options)),
        tuple(removed),
        before,
        after,
    )


def _after_a_restore(
    desired: Desired, work: AccountWork, present: AccountWork, removed: Collection[str]
) -> AccountWork:
    """`present` is the plan for the database that the restore replaces."""
    if not (work.orders and desired.site.cluster.offboarding.users):
        return work
    text = "remove the users who have left the model, though the backup may have them"
    text += f": {first_few(sorted(removed))}" if removed else ""
    losses = (step for step in present.steps if step.users)
    return work._replace(
        orders=work.orders._replace(remove_former=True),
        steps=(*work.steps, Step(text, Action.ACCOUNTS), *losses),
    )


def plan_accounts(
    desired: Desired,
    controller: ControllerState,
    now: Running | None,
    options: Options,
    new_users: Collection[str],
) -> AccountWork:
    """`new_users` are the Unix users whom this plan creates on the controller."""
    database, present = controller.database, None
    if database and not (now and _moves(now)):
        strangers = [name for name in database.strangers if name not in new_users]
        database = database._replace(strangers=strangers)
        present = _of_the_database(desired, controller, database, now, options)
    if present and not options.restored:
        return present
    work = _unread(desired, controller, now, options)
    if not options.restored:
        return work
    removed = (
        {f"{user} in {account}" for _, user, account in database.removed_users} if database else ()
    )
    return _after_a_restore(desired, work, present or AccountWork(), removed)
