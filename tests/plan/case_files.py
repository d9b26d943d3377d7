"""Reads the files of cases/, whose format is in its README, and writes a plan as they do."""

import dataclasses
import json

from clustergen import hostlist
from clustergen.host.spec.applied import Applied, AppliedModels, Origin
from clustergen.host.spec.associations import Entry
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.observed import Drift, HostState, Observation, Receipt
from clustergen.host.spec.slurm_state import Reservation
from clustergen.model.loader import open_site
from clustergen.model.lowering.associations import associations_of
from clustergen.planning.consent import Consent, objections
from clustergen.planning.plan import PARTS, Checkout, Controller, Options, Plan, Restored
from clustergen.planning.planner import make_plan
from clustergen.rendering.desired import desired_state
from tests.plan.simulation import converged, desired_of, job
from tests.support.sites import write_model

_USUAL_CONTROLLER = Controller(exists=True, answers=True, keeps_state=True, can_revert=True)
_SHOWN = (
    *("steps", "actions", "findings", "silent", "diff", "drain", "jobs", "driver_batches"),
    *("resumed_nodes", "checked", "priority_change"),
)


def _host(state, stale=(), drift=(), stopped=(), driver=(), no_receipt=(), **fields):
    receipts = {role: one for role, one in state.receipts.items() if role not in no_receipt}
    receipts |= {
        role: Receipt("of another clustergen") for role in (receipts if stale == "all" else stale)
    }
    for role, *what in drift:
        receipts[role] = receipts[role]._replace(drift=[Drift(*what)])
    running = [unit for unit in state.running if unit not in stopped]
    driver = DriverFacts(**{**state.driver._asdict(), **dict(driver)})
    return state._replace(receipts=receipts, running=running, driver=driver, **fields)


def _history(applied=(), **fields):
    records = [
        Applied(number, f"day {number}", Origin(**one["origin"]), one.get("changes", {}))
        for number, one in enumerate(applied, 1)
    ]
    return AppliedModels(records, **fields)


def _controller(state, observed, like, declared):
    reasons, database = observed.get("reasons", {}), state.database
    nodes = {
        n: view._replace(reason=reasons.get(n, view.reason)) for n, view in state.nodes.items()
    }
    for name, fields in observed.get("nodes", {}).items():
        nodes[name] = nodes[name]._replace(**fields)
    if database:
        entries = [
            *database.stored.entries,
            *(Entry(*e, {}) for e in observed.get("undeclared", ())),
        ]
        by_hand = observed.get("set_with_sacctmgr", {})
        entries = [e._replace(values=e.values | by_hand.get(str(e), {})) for e in entries]
        stored = database.stored._replace(entries=entries)
        database = database._replace(stored=stored, strangers=observed.get("strangers", ()))
        once = [e.key for e in database.last_declared.entries if e.key not in declared]
        database = database._replace(
            once_declared=[*once, *map(tuple, observed.get("once_declared", ()))],
            unrecorded_members=list(map(tuple, observed.get("unrecorded_members", ()))),
            **observed.get("database", {}),
        )
    state = state._replace(
        nodes=nodes,
        database=database,
        history=_history(**observed.get("history", {})),
        jobs=[job(**one) for one in observed.get("jobs", ())],
        reservations=[Reservation(**one) for one in observed.get("reservations", ())],
    )
    for field, change in observed.get("files", {}).items():
        state = state._replace(**{field: like(change).controller.texts})
    return state._replace(**observed.get("controller", {}))


def _observation(case, before, after, folder):
    def like(change):
        return converged(desired_of(write_model(folder / "other", change, before.read_text())))

    observed, seen = case.get("observed", {}), converged(desired_of(before))
    hosts = dict.fromkeys(after.groups["slurm_managed"], HostState(clock=0.0))
    if observed.get("bare"):
        return Observation(hosts)
    hosts |= seen.hosts
    for names, change in observed.get("hosts", {}).items():
        for name in hostlist.expand(names):
            state = like(change["as_for"]).hosts[name] if "as_for" in change else hosts[name]
            hosts[name] = _host(state, **{k: v for k, v in change.items() if k != "as_for"})
    away = observed.get("unreachable", ())
    silent = [found("host-unreachable", "no answer")._replace(nodes=(name,)) for name in away]
    hosts = {name: state for name, state in hosts.items() if name not in away}
    declared = associations_of(after.site.cluster).keys
    return Observation(hosts, _controller(seen.controller, observed, like, declared), silent)


def _checkout(fields, commits=(), **origin):
    return Checkout(Origin(**origin), fields, frozenset(commits))


def inputs(case, folder):
    before = write_model(folder / "before", case.get("before", {}))
    site = open_site(write_model(folder / "after", case.get("after", {}), before.read_text()))
    if deputy := case.get("observed", {}).get("in_charge"):
        site = site._replace(cluster=site.cluster.with_acting_controller(deputy))
    after = desired_state(site)
    given = case.get("options", {})
    options = Options(
        frozenset(hostlist.expand(given["nodes"])) if "nodes" in given else None,
        frozenset(given.get("only", PARTS)),
        given.get("prune", False),
        tuple(
            Restored(kind, "head", f"/backups/{kind}", None) for kind in given.get("restore", ())
        ),
        given.get("rotate_key"),
        tuple(given.get("reboot", ())),
        _checkout(**given["checkout"]) if "checkout" in given else None,
    )
    consent = Consent(
        given.get("accept_job_loss", False),
        given.get("accept_access_loss", False),
        3600 if given.get("drain") else None,
        record_loss=given.get("accept_record_loss", False),
        undoing=given.get("accept_undo", False),
    )
    return after, _observation(case, before, after, folder), options, consent


def _folded(names):
    return hostlist.fold(sorted(names, key=hostlist.natural))


def _plain(value):
    return json.loads(json.dumps(value))


def _changed(value, usual):
    if not hasattr(value, "_asdict"):
        return value
    return {key: its for key, its in value._asdict().items() if its != getattr(usual, key, ...)}


def _details(plan, findings):
    """What the admin is told, and the plan's other orders where they are not the usual ones."""
    about = ("nodes", "jobs", "users", "reservations", "loses")
    usual, orders = Plan(controller=_USUAL_CONTROLLER), {}
    plan = dataclasses.replace(
        plan, controller=plan.controller._replace(activation=None, target="")
    )
    for name in (field.name for field in dataclasses.fields(plan) if field.name not in _SHOWN):
        if (value := getattr(plan, name)) != getattr(usual, name):
            orders[name] = _plain(_changed(value, getattr(usual, name)))
    return {
        "steps_name": [
            {key: _plain(getattr(step, key)) for key in about if getattr(step, key)}
            for step in plan.steps
        ],
        "risks": [f"{risk.relation} {','.join(risk.names)}" for risk in plan.drain.risks],
        "says": [f"{','.join(f.nodes)} | {f.message} | {f.fix}" for f in (*plan.silent, *findings)],
        "orders": orders,
    }


def planned(case, folder):
    desired, seen, options, consent = inputs(case, folder)
    plan, actions = make_plan(desired, seen, options), {}
    for (host, role), action in sorted(plan.actions.items(), key=lambda item: item[0][::-1]):
        actions.setdefault(role, {}).setdefault(action, []).append(host)
    findings = [*plan.findings, *objections(plan, consent)]
    shown = {
        "steps": [f"{step.action} | {step.text}" for step in plan.steps],
        "actions": {
            role: {action: _folded(hosts) for action, hosts in by_action.items()}
            for role, by_action in actions.items()
        },
        "controller": plan.controller.activation,
        "drains": _folded(plan.drain.nodes),
        "drains_partitions": list(plan.drain.partitions),
        "driver_batches": [_folded(batch) for batch in plan.driver_batches],
        "resumes": _folded(plan.resumed_nodes),
        "preflight": _folded(plan.checked),
        "jobs_at_risk": [one.id for one in plan.jobs],
        "warnings": [f.code for f in findings if f.severity == "warning"],
        "refused": [f.code for f in findings if f.severity == "error"],
    }
    if case.get("in_detail"):
        shown |= _details(plan, findings)
    return {key: value for key, value in shown.items() if value}
