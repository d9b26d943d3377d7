"""Removes entries from Slurm's database, and remembers which entries the model has declared."""

import time
from collections.abc import Collection, Iterable, Sequence

from clustergen.findings import Refused
from clustergen.host.core.programs import run
from clustergen.host.core.state import STATE, read_json, write_json
from clustergen.host.slurm import applied_models, sacctmgr, scontrol
from clustergen.host.spec import job_risks
from clustergen.host.spec.associations import Associations, Entry, Key, Kind
from clustergen.host.spec.job_risks import Relation, Risk

RECORD = STATE / "declared-accounts.json"
LAST_DECLARED = STATE / "accounts.json"
_END_SECONDS = 90  # for a cancelled job to end, and for its record to reach the database


def _of_earlier_models() -> set[Key]:
    """clustergen 0.1 kept no such record, so its applied models stand in for one."""
    last = read_json(LAST_DECLARED)
    keys = {entry.key for entry in Associations.from_json(last).entries} if last else set()
    for model in applied_models.ever_declared():
        for name, account in model.get("accounts", {}).items():
            keys.update(("user", user, name) for user in account.get("users", ()))
    return keys


def _read() -> tuple[set[Key], set[Key]]:
    """What the model has declared and may still be there, and the users that were removed."""
    record = read_json(RECORD)
    if record is None:
        return _of_earlier_models(), set()
    declared, removed = (
        {(kind, name, account) for kind, name, account in record[part]}
        for part in ("declared", "removed")
    )
    return declared, removed


def _write(declared: Iterable[Key], removed: Iterable[Key]) -> None:
    write_json(RECORD, {"declared": sorted(declared), "removed": sorted(removed)})


def once_declared() -> list[Key]:
    return sorted(_read()[0])


def removed_users() -> list[Key]:
    return sorted(_read()[1])


def note_declared(keys: Collection[Key]) -> None:
    """Before they are added, so that an interrupted run leaves none that passes for a portal's."""
    declared, removed = _read()
    _write(declared.union(keys), removed.difference(keys))


def note_gone(keys: Collection[Key]) -> None:
    """If someone else adds such an entry again, the entry is theirs and stays."""
    declared, removed = _read()
    _write(declared.difference(keys), removed.union(key for key in keys if key[0] == "user"))


def expect_removed_users() -> None:
    """An older database is about to bring them back, so they count as former members again."""
    declared, removed = _read()
    _write(declared | removed, ())


def _end_jobs(members: Sequence[Entry], accept_job_loss: bool) -> None:
    risk = Risk(Relation.OF_MEMBER, tuple(f"{e.name}@{e.account}" for e in members))
    jobs = job_risks.at_risk([risk], scontrol.jobs()) if members else []
    if jobs and not accept_job_loss:
        message = f"users who are to be removed still have jobs: {job_risks.described(jobs)}"
        fix = "wait for them with `clustergen apply --drain`, or pass --accept-job-loss"
        raise Refused.of("jobs-at-risk", message, fix)
    for user, account in dict.fromkeys((job.user, job.account) for job in jobs):
        run("scancel", f"--user={user}", f"--account={account}")


def _move_default(cluster: str, leaving: Entry, stored: Associations, gone: set[Key]) -> None:
    """Slurm refuses to remove a user's default account while she has another."""
    others = (e for e in stored.entries if e.key[:2] == leaving.key[:2] and e.key not in gone)
    if stored.default_accounts.get(leaving.name) == leaving.account and (
        other := next(others, None)
    ):
        where = (f"name={leaving.name}", f"cluster={cluster}")
        sacctmgr.change("modify", "user", "where", *where, "set", f"DefaultAccount={other.account}")


def _delete(cluster: str, entry: Entry) -> None:
    if entry.kind == Kind.COORDINATOR:
        sacctmgr.change("delete", "coordinator", f"account={entry.account}", f"names={entry.name}")
        return
    where = [f"cluster={cluster}"] if entry.kind != Kind.QOS else []
    where += [f"account={entry.account}"] if entry.account else []
    deadline = time.monotonic() + _END_SECONDS
    while True:
        command = ("sacctmgr", "-i", "delete", entry.kind, "where", f"name={entry.name}", *where)
        done = run(*command, timeout=300)
        if done.ok:
            return
        if "Job(s) active" not in done.out + done.err or time.monotonic() > deadline:
            message = f"Slurm does not remove {entry}: {done.complaint}"
            fix = "if squeue does not show such a job, run `sacctmgr show runawayjobs`; apply again"
            raise Refused.of("command-failed", message, fix)
        time.sleep(1)


def remove(entries: Sequence[Entry], stored: Associations, accept_job_loss: bool) -> None:
    """Slurm keeps the records of a removed entry's jobs. No entry goes if one of them cannot."""
    members, gone = [e for e in entries if e.kind == Kind.USER], {entry.key for entry in entries}
    _end_jobs(members, accept_job_loss)
    for entry in entries:
        if entry.kind == Kind.USER:
            _move_default(stored.cluster, entry, stored, gone)
        _delete(stored.cluster, entry)
