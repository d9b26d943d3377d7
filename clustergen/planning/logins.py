"""Who can no longer log in to a host after a change."""

from collections.abc import Iterator

from clustergen.findings import first_few
from clustergen.host.spec.observed import Observation
from clustergen.host.system.users import keys_digest
from clustergen.planning.plan import WITHDRAW, WRITE, Step
from clustergen.planning.roles import Due
from clustergen.rendering.desired import Desired


def _hosts(due: Due, role: str) -> list[str]:
    return [host for host, its_role in due if its_role == role]


def former_users(desired: Desired, seen: Observation, due: Due) -> tuple[str, ...]:
    """The local users who have left the model, and whose accounts expire."""
    cluster, hosts = desired.site.cluster, _hosts(due, "local_users")
    if not (hosts and cluster.offboarding.users):
        return ()
    states = (seen.hosts[host] for host in hosts)
    known = {user for state in states for user in (*(state.local_users or ()), *state.keyholders)}
    return tuple(sorted(known.union(seen.controller.history.local_users) - cluster.users.keys()))


def _local_users(desired: Desired, seen: Observation, due: Due) -> Iterator[Step]:
    people, former = desired.site.cluster.users, former_users(desired, seen, due)
    states = [seen.hosts[host] for host in _hosts(due, "local_users")]
    holders = {user for state in states for user in state.keyholders}.difference(former)
    shut_out = sorted(user for user in holders if user not in people or not people[user].ssh_keys)
    had = {pair for state in states for pair in (state.local_users or {}).items()}
    changed = {u for u, old in had if u in people and keys_digest(people[u].ssh_keys) != old}
    if rekeyed := sorted(changed.difference(shut_out)):
        yield Step(f"change the SSH keys of {first_few(rekeyed)}", WRITE)
    if shut_out:
        yield Step("users lose their SSH keys", WRITE, users=tuple(shut_out))
    if former:
        yield Step("the local accounts of former users expire", WRITE, users=former)


def _directory(seen: Observation, due: Due) -> Iterator[Step]:
    database = seen.controller.database
    is_left = any(due[host, "sssd"].action == WITHDRAW for host in _hosts(due, "sssd"))
    if is_left and database and database.directory_users:
        text = "the directory's users can no longer log in or submit jobs"
        yield Step(text, WRITE, users=tuple(database.directory_users))


def steps(desired: Desired, seen: Observation, due: Due) -> Iterator[Step]:
    yield from _local_users(desired, seen, due)
    yield from _directory(seen, due)
