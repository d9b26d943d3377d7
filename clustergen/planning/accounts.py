"""What changes in Slurm's database."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from clustergen.findings import Finding, first_few, warning
from clustergen.host.spec.account_comparison import compare
from clustergen.host.spec.associations import Associations, Entry, differences
from clustergen.host.spec.observed import ControllerState
from clustergen.model.lowering.associations import associations_of
from clustergen.planning import access
from clustergen.planning.plan import ACCOUNTS, Accounts, Options, Step
from clustergen.planning.running import Running
from clustergen.rendering.desired import Desired

_WHERE_THE_DATABASE_IS = ("dbdhost", "storagehost", "storageport", "storageloc")


class AccountWork(NamedTuple):
    orders: Accounts | None = None  # None: the database stays as it is
    steps: tuple[Step, ...] = ()
    findings: tuple[Finding, ...] = ()
    removed: tuple[Entry, ...] = ()


def _access_steps(
    now: Running | None,
    desired: Desired,
    controller: ControllerState,
    options: Options,
    both: tuple[Associations, Associations],
) -> tuple[Step, ...]:
    if not now:
        return ()
    config = desired.site.config if "slurm" in options.parts else now.config
    active = {job.user for job in controller.jobs}
    sides = (now.config, both[0]), (config, both[1])
    return tuple(access.steps(*sides, active, controller.groups))


def _unread(
    desired: Desired, controller: ControllerState, now: Running | None, options: Options
) -> AccountWork:
    """The database is new, about to be restored, or away. Nothing is removed from it unseen."""
    config, declared = desired.site.config, associations_of(desired.site.cluster)
    is_new = bool(now and (not now.config.has_database or _moves(now)))
    has_groups = any(entry.kind == "group" for entry in declared.entries)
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
    step = Step("set up the QOS, accounts and users", ACCOUNTS)
    return AccountWork(Accounts(None, False, is_new), (step, *steps), tuple(findings))


def _moves(now: Running) -> bool:
    return any(c.is_slurmdbds and c.difference.key in _WHERE_THE_DATABASE_IS for c in now.changes)


def _leavers(declared: Associations, surplus: Sequence[Entry]) -> Iterator[Finding]:
    for account in dict.fromkeys(e.account for e in declared.entries if e.kind == "group"):
        if names := [e.name for e in surplus if e.kind == "user" and e.account == account]:
            message = f"no longer in the groups of account {account}: {first_few(names, 50)}"
            yield warning("left-group", message, "they stay in the account until you pass --prune")


def plan_accounts(
    desired: Desired,
    controller: ControllerState,
    now: Running | None,
    options: Options,
    new_users: Collection[str],
) -> AccountWork:
    """`new_users` are the Unix users whom this plan creates on the controller."""
    database, acting = controller.database, "accounts" in options.parts
    if not database or options.restored or (now and _moves(now)):
        return _unread(desired, controller, now, options)
    strangers = [name for name in database.strangers if name not in new_users]
    declared = associations_of(desired.site.cluster)
    wanted, stored, surplus, findings = compare(declared, database._replace(strangers=strangers))
    removed = surplus if options.prune and acting else []
    changes = list(differences(wanted, stored)) if acting else []
    if surplus and not removed:
        listed = first_few(surplus, 8)
        message = f"the model does not name {len(surplus)} of the database's entries: {listed}"
        findings.append(
            warning(
                "undeclared-entries",
                message,
                "they are left as they are; `apply --prune` removes them",
            )
        )
    if database.directory_users is not None and not removed:
        findings += _leavers(declared, surplus)
    after = access.after_changes(stored, wanted if acting else stored, removed)
    steps = (
        *(Step(str(change), ACCOUNTS) for change in changes),
        *(Step(f"remove {entry}", ACCOUNTS) for entry in removed),
        *_access_steps(now, desired, controller, options, (stored, after)),
    )
    entries = [*(change.entry for change in changes), *removed]
    # A user's first account becomes the default, which a second command may have to correct.
    names = [*map(str, entries), *(f"user {e.name}" for e in entries if e.kind == "user")]
    orders = Accounts(tuple(dict.fromkeys(names)), bool(removed)) if entries else None
    return AccountWork(orders, steps, tuple(findings), tuple(removed))
