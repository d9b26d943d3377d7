"""`plan` against the live cluster: observe, decide, and check the hosts that would change."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from clustergen.deploy.observe import ExtraQuestions, observe
from clustergen.deploy.port_check import blocked_ports
from clustergen.deploy.retirement import connection_with
from clustergen.deploy.service_check import unmet_needs
from clustergen.findings import Finding, fold_nodes, has_errors, warning
from clustergen.fleet.remote import Connection, Reply, answers_in, ask
from clustergen.fleet.survey import EarlierAnswers, requests_for, survey
from clustergen.host.probes.inspection import Report
from clustergen.host.probes.preflight import Checked, examine
from clustergen.host.slurm import demand
from clustergen.host.spec.observed import Observation
from clustergen.host.system import job_guard
from clustergen.host.wire import Call, call
from clustergen.model.cluster import paired
from clustergen.model.loader import Site
from clustergen.model.lowering.associations import associations_of
from clustergen.planning import declarations, priorities
from clustergen.planning.plan import Options, Plan
from clustergen.planning.planner import make_plan
from clustergen.planning.retirement import former_hosts, keeps_the_key
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles import preflight
from clustergen.rendering.roles.table import ROLES
from clustergen.validation import membership_checks
from clustergen.validation.validate import questions

_PREFLIGHT_SECONDS = 900  # it may fetch package lists


def _observe(
    desired: Desired, silent: Sequence[Finding] = (), probes: Mapping[str, Call[Report]] = {}
) -> tuple[Observation, EarlierAnswers]:
    """The hosts in `silent` are not waited for a second time."""
    cluster, config = desired.site.cluster, desired.site.config
    unix = {group for partition in config.partitions for group in partition.items("AllowGroups")}
    wanted = associations_of(cluster) if config.has_database else None
    files = desired.digests["slurm_config"]
    asked = ExtraQuestions(desired.primary, wanted, sorted(unix), desired.drivers, probes, files)
    away = {host for finding in silent for host in finding.nodes}
    hosts = (host for host in desired.groups["slurm_managed"] if host not in away)
    seen, earlier = observe(Connection.to(cluster), hosts, asked)
    return seen._replace(silent=[*silent, *seen.silent]), earlier


def _plan(desired: Desired, seen: Observation, options: Options) -> Plan:
    """Only a first plan tells which hosts have left the model, and where they are."""
    plan = make_plan(desired, seen, options)
    managed = set(desired.groups["slurm_managed"])
    addresses = {node: address for node, address in plan.retired if node not in managed}
    if "slurm" in options.parts:
        addresses = {**former_hosts(desired, seen), **addresses}
    if not addresses:
        return plan
    leaving, _ = observe(
        connection_with(desired.site.cluster, addresses), addresses, ExtraQuestions()
    )
    plan = make_plan(desired, seen._replace(hosts={**seen.hosts, **leaving.hosts}), options)
    away = tuple(host for finding in leaving.silent for host in finding.nodes)
    findings = []
    if nodes := [node for node, _ in plan.retired if node in away]:
        message = "this removed node does not answer, so its slurmd was not stopped"
        fix = "run `systemctl disable --now slurmd` there"
        findings.append(warning("not-stopped", message, fix, nodes=nodes))
    if away and desired.site.cluster.offboarding.hosts and not options.rotated_key:
        findings.append(keeps_the_key(desired, away, "it does not answer"))
    return dataclasses.replace(plan, findings=(*plan.findings, *findings))


def reboot_plan(desired: Desired, nodes: Sequence[str]) -> Plan:
    """Only these nodes and the controller are asked."""
    hosts = dict.fromkeys((desired.primary, *nodes))
    seen, _ = observe(Connection.to(desired.site.cluster), hosts, ExtraQuestions(desired.primary))
    return make_plan(desired, seen, Options(rebooted=tuple(nodes)))


def observed_plan(desired: Desired, options: Options, silent: Sequence[Finding] = ()) -> Plan:
    """Without preflight, and without the hosts that the first plan found silent."""
    return _plan(desired, _observe(desired, silent)[0], options)


def _clocks(site: Site, plan: Plan, seen: Observation) -> Iterator[Finding]:
    reference = seen.hosts[site.cluster.acting_controller].clock
    for host in plan.checked:
        clock = seen.hosts[host].clock
        if clock is not None and reference is not None and not site.cluster.time.chrony:
            fix = "synchronise both with the same time source, or set time.chrony"
            yield from (
                f._replace(nodes=(host,), fix=fix)
                for f in membership_checks.clock(clock - reference)
            )


def _preflight(desired: Desired, plan: Plan) -> dict[str, Reply[Checked] | Finding]:
    cluster, needs = desired.site.cluster, preflight.needs(desired.site)
    connection, names = Connection.to(cluster), paired(cluster.hostnames)
    drivers = {host: desired.drivers[host] for host in plan.hosts("nvidia_driver")}
    relevant = {"slurm_autodetect", *(kind.group for kind in ROLES.values())}
    members = {name: set(desired.groups[name]) for name in sorted(relevant)}
    requests = {
        host: call(
            examine,
            needs,
            names.get(host, host),
            [name for name, hosts in members.items() if host in hosts],
            drivers.get(host),
            upgrading=True,
        )
        for host in plan.checked
        if host not in plan.without_python
    }
    return ask(connection, requests, _PREFLIGHT_SECONDS)


def _wrong_declarations(desired: Desired, plan: Plan, seen: Observation) -> Iterator[Finding]:
    if not plan.redeclared_nodes:
        return
    asked = questions(desired.site)
    reports, _ = survey(Connection.to(desired.site.cluster), plan.redeclared_nodes, asked, None)
    facts = {node: report.seen for node, report in reports.items()}
    findings = list(declarations.slips_of_groups(desired, facts))
    mounted = declarations.mounted_by_apply(desired)
    for node in facts:
        if old := seen.hosts[node].declaration:
            new = asked.expected[node]
            findings += declarations.contradictions(node, old, new, facts[node], mounted)
    yield from dict.fromkeys(findings)


def _findings(outcomes: Mapping[str, Reply[Checked] | Finding]) -> Iterator[Finding]:
    for host, outcome in outcomes.items():
        found = outcome.answer.findings if isinstance(outcome, Reply) else [outcome]
        yield from (finding._replace(nodes=(host,)) for finding in found)


def _with_forecast(desired: Desired, plan: Plan) -> Plan:
    change, host = plan.priority_change, desired.primary
    if not change:
        return plan
    cause = "Slurm does not use Fair Tree before or after the change"
    if all(rules.is_fair_tree for rules in change):
        outcome = ask(Connection.to(desired.site.cluster), {host: call(demand.read)}, 300)[host]
        if isinstance(outcome, Reply):
            return dataclasses.replace(plan, forecast=priorities.forecast(change, outcome.answer))
        cause = outcome.message
    message = f"the new priorities are not worked out, because {cause}"
    note = warning("not-judged", message, "compare `sprio` before and after")
    return dataclasses.replace(plan, findings=(*plan.findings, note))


def _jobs_on_nodes(desired: Desired, seen: Observation) -> dict[str, list[str]]:
    nodes = (node for node in desired.groups["slurm_compute"] if node in seen.hosts)
    requests = dict.fromkeys(nodes, call(job_guard.jobs_here))
    answers = answers_in(ask(Connection.to(desired.site.cluster), requests, 60))
    return {node: sorted(jobs) for node, jobs in answers.items()}


def plan_live(desired: Desired, options: Options) -> Plan:
    return _checked_plan(desired, _observe(desired)[0], options)


def plan_and_probe(desired: Desired, options: Options) -> tuple[Plan, EarlierAnswers]:
    """A host whose files are current also answers for `validate`, in the same login."""
    hosts = (host for host in desired.groups["slurm_managed"] if options.includes(host))
    seen, earlier = _observe(desired, probes=requests_for(hosts, questions(desired.site)))
    return _checked_plan(desired, seen, options), earlier


def _checked_plan(desired: Desired, seen: Observation, options: Options) -> Plan:
    plan = _plan(desired, seen, options)
    wrong_release = has_errors(f for f in plan.findings if f.code.startswith("slurm-"))
    if wrong_release or not plan.steps:
        return plan
    plan = _with_forecast(desired, plan)
    outcomes = _preflight(desired, plan) if plan.checked else {}
    blocked = [*blocked_ports(desired, plan, seen), *unmet_needs(desired, plan, seen)]
    blocked += _wrong_declarations(desired, plan, seen)
    problems = fold_nodes([*_clocks(desired.site, plan, seen), *_findings(outcomes), *blocked])
    checked = answers_in(outcomes)
    return dataclasses.replace(
        plan,
        findings=(*plan.findings, *problems),
        needing_packages=tuple(host for host in checked if checked[host].missing_packages),
        jobs_on_nodes=_jobs_on_nodes(desired, seen) if plan.restored else {},
    )
