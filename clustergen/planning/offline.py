"""`plan --from`: what a change would do, judged from two models alone."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clustergen import hostlist
from clustergen.host.spec import associations
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import associations_of
from clustergen.planning import access, changes, model_costs, prices, upgrades
from clustergen.planning.diffs import file_diff
from clustergen.planning.plan import Controller, Plan
from clustergen.rendering.roles.base import drivers
from clustergen.rendering.roles.table import host_groups
from clustergen.steps import Action, Step


class Version(NamedTuple):
    site: Site
    texts: Mapping[str, str]  # Slurm's files and the site's scripts


def _driver_steps(old: Site, new: Site) -> Iterator[Step]:
    was, now = (
        {
            host: (one.version, one.modules)
            for one, hosts in drivers(site, host_groups(site)["slurm_gpu"]).items()
            for host in hosts
        }
        for site in (old, new)
    )
    if hosts := [host for host in now if was.get(host, now[host]) != now[host]]:
        yield Step(
            f"{hostlist.fold(hosts)}: the driver changes, in batches", Action.REBOOT, tuple(hosts)
        )


def _field_steps(old: Site, new: Site) -> Iterator[Step]:
    """For what Slurm's files, the accounts and the drivers do not show."""
    for path, cost in model_costs.changed_fields(old.cluster, new.cluster):
        if cost in (Action.WRITE, Action.INSTALL, Action.RESTART):
            yield Step(f"{path} changes", Action(cost))
        elif cost == Action.DRAIN and path != "slurm.version":
            yield Step(
                f"{path} changes, and every node is drained",
                Action.DRAIN,
                tuple(old.config.line_of),
            )
    keyed = [{n for n, user in site.cluster.users.items() if user.ssh_keys} for site in (old, new)]
    if shut_out := sorted(keyed[0] - keyed[1]):
        yield Step("users lose their SSH keys", Action.WRITE, users=tuple(shut_out))
    former = sorted(old.cluster.users.keys() - new.cluster.users.keys())
    if former and new.cluster.offboarding.users:
        yield Step("the local accounts of former users expire", Action.WRITE, users=tuple(former))


def _account_steps(old: Site, new: Site) -> Iterator[Step]:
    was, now = associations_of(old.cluster), associations_of(new.cluster)
    changed = list(associations.differences(associations.forgetting(now, was), was))
    yield from (Step(str(change), Action.ACCOUNTS) for change in changed)
    former, removes = associations.undeclared(now, was), new.cluster.offboarding.users
    for entry in former:
        kept = f"{entry} is no longer declared; --prune removes it"
        yield Step(f"remove {entry}" if removes else kept, Action.ACCOUNTS)
    after = access.after_changes(was, changed, former if removes else [])
    yield from access.steps((old.config, was), (new.config, after), set(), None)


def plan_from(older: Version, newer: Version) -> Plan:
    old, new = older.site, newer.site
    before, after = (changes.declared_hardware(site.config) for site in (old, new))
    modelled = all(line.declared for site in (old, new) for line in site.config.nodes)
    differences = changes.of_files(old.config, new.config)
    differences += changes.of_cards(before, after) if modelled else ()
    priced = [changes.priced(one, old.config, new.config) for one in differences]
    findings = [*changes.losses(priced, new.config), *prices.warnings(priced, new)]
    steps = []
    if old.config.release != new.config.release:
        findings += upgrades.refusals(old.config.release, new.config.release)
        text = f"Slurm {old.config.release} -> {new.config.release}"
        steps.append(Step(text, Action.DRAIN, tuple(old.config.line_of)))
    steps += [change.step() for change in priced]
    steps += _account_steps(old, new)
    diffs = {
        name: file_diff(name, older.texts.get(name, ""), newer.texts.get(name, ""))
        for name in {**older.texts, **newer.texts}
    }
    steps += [
        Step(f"{n} changes", Action.WRITE) for n in diffs if diffs[n] and not n.endswith(".conf")
    ]
    if modelled:
        named = {name for one in differences for name in one.names}
        if quiet := [n for n in after if n not in named and before.get(n) != after[n]]:
            text = f"what {len(quiet)} nodes are validated against changes"
            steps.append(Step(text, Action.WRITE, tuple(quiet)))
        steps += (*_driver_steps(old, new), *_field_steps(old, new))
    return Plan(
        tuple(steps),
        findings=tuple(findings),
        diff="".join(diffs.values()),
        controller=Controller(changes.activation(priced)),
    )
