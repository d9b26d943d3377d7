"""Local users and their SSH keys, for a site with no directory."""

from collections.abc import Iterator

from clustergen.findings import first_few
from clustergen.host.spec.observed import HostState
from clustergen.host.system.users import keys_digest
from clustergen.services import home_server
from clustergen.services.spec import Context, Expression, Inputs, RoleSpec, Situation, hosts_if
from clustergen.steps import Action, Step


def _inputs(context: Context) -> Inputs:
    home, users = context.site.cluster.home, context.site.cluster.users
    variables: dict[str, object] = {
        "local_users_uids": {name: user.uid for name, user in users.items()},
        "local_users_ssh_keys": {name: user.ssh_keys for name, user in users.items()},
    }
    if home:  # shared homes are made once: on their server, or else on the primary controller
        makers = (*context.groups[home_server.SERVICE.group], *context.groups["slurm_primary"])
        variables["local_users_home"] = home.path.rstrip("/")
        variables["__local_users_maker"] = makers[0]
        variables["local_users_make_homes"] = Expression(
            "inventory_hostname == __local_users_maker"
        )
    return Inputs(variables)


def _states(situation: Situation) -> list[HostState]:
    return [situation.seen.hosts[host] for host, role in situation.due if role == "local_users"]


def former_users(situation: Situation) -> tuple[str, ...]:
    """The local users who have left the model, and whose accounts expire."""
    cluster, states = situation.site.cluster, _states(situation)
    if not (states and cluster.offboarding.users):
        return ()
    known = {user for state in states for user in (*(state.local_users or ()), *state.keyholders)}
    known.update(situation.seen.controller.history.local_users)
    return tuple(sorted(known - cluster.users.keys()))


def _steps(situation: Situation) -> Iterator[Step]:
    people, former = situation.site.cluster.users, former_users(situation)
    states = _states(situation)
    holders = {user for state in states for user in state.keyholders}.difference(former)
    shut_out = sorted(user for user in holders if user not in people or not people[user].ssh_keys)
    had = {pair for state in states for pair in (state.local_users or {}).items()}
    changed = {u for u, old in had if u in people and keys_digest(people[u].ssh_keys) != old}
    if rekeyed := sorted(changed.difference(shut_out)):
        yield Step(f"change the SSH keys of {first_few(rekeyed)}", Action.WRITE)
    if shut_out:
        yield Step("users lose their SSH keys", Action.WRITE, users=tuple(shut_out))
    if former:
        yield Step("the local accounts of former users expire", Action.WRITE, users=former)


SERVICE = RoleSpec(
    "local_users",
    group="slurm_user_hosts",
    part="users",
    subject="the local users",
    inputs=_inputs,
    hosts=hosts_if(lambda cluster: cluster.users),
    steps=_steps,
    new_users=lambda cluster, action: cluster.users,
)
