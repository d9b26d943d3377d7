"""What holds of every plan, over seeded random pairs of models and running jobs."""

import functools
import os
import random
from typing import NamedTuple

import pytest

from clustergen import Cluster
from clustergen.planning.consent import Consent, beyond, objections
from clustergen.planning.plan import Options
from clustergen.planning.planner import make_plan
from tests.plan.random_sites import model_of, observation, pair_of_choices
from tests.plan.simulation import carried_out, desired_of
from tests.plan.test_exceptions import prices_and_defaults

pytestmark = pytest.mark.xdist_group("plans")  # the tests share their trials
SEEDS = range(int(os.environ.get("CLUSTERGEN_PLAN_SEEDS", "120")))


class Trial(NamedTuple):
    before: dict
    after: dict
    old: object
    sound: object  # the old model without its exceptions
    new: object
    seen: object

    def plan(self, **options):
        return make_plan(self.new, self.seen, Options(**options))


@functools.cache
def trial(seed):
    rng = random.Random(seed)
    before, after = pair_of_choices(rng)
    old, new = (desired_of(Cluster(**model_of(choices))) for choices in (before, after))
    sound = {path: value for path, value in before.items() if "exceptions" not in path}
    sound = desired_of(Cluster(**model_of(sound)))
    return Trial(before, after, old, sound, new, observation(rng, old, sound, new))


def would_end(job, case, plan):
    """From the two models and Slurm's measured behaviour, with no help from the table of costs."""
    old, new, node = case.old.site.config, case.new.site.config, job.nodes
    if not set(job.partitions) <= {partition.name for partition in new.partitions}:
        return True
    if (node or job.required) and (node or job.required) not in new.line_of:
        return True
    if job.is_pending:
        return False
    was, now = old.line_of[node], new.line_of[node]

    def differs(path):
        return case.before[path] != case.after[path]

    gpus = [(line.gres, line.declared.dead_gpus) for line in (was, now)]
    done_there = {action for (host, _), action in plan.actions.items() if host == node}
    return (
        was.layout != now.layout
        or ("gres" in job.resources and gpus[0] != gpus[1])
        or differs("slurm.conf.JobAcctGatherType")
        or (differs("slurm.conf.SlurmctldPort") and new.release < "23.11")
        or bool(done_there & {"replace", "upgrade", "retire"})
        or plan.actions.get((node, "nvidia_driver")) == "install"
    )


def test_no_plan_touches_a_node_with_a_job_unless_it_drains_it_or_the_loss_is_accepted():
    endangered = 0
    for seed in SEEDS:
        case = trial(seed)
        plan = case.plan()
        drained = {*plan.drain.nodes, *(node for batch in plan.driver_batches for node in batch)}
        for job in (job for job in case.seen.controller.jobs if would_end(job, case, plan)):
            endangered += 1
            assert job in plan.jobs, seed
            is_drained = (job.nodes or job.required) in drained
            assert is_drained or set(job.partitions) & set(plan.drain.partitions), seed
            refused = [
                "jobs-at-risk" in {finding.code for finding in objections(plan, consent)}
                for consent in (Consent(), Consent(job_loss=True), Consent(drain_seconds=60))
            ]
            assert refused == [True, False, False], seed
    assert endangered > len(SEEDS) / 4


def test_a_driver_or_a_slurm_that_has_to_go_is_never_left_to_a_role_that_drains_nothing():
    replaced = 0
    for seed in SEEDS:
        case = trial(seed)
        plan = case.plan()
        for node in case.new.drivers.keys() & case.old.groups["slurm_compute"]:
            if not case.new.drivers[node].accepts(*case.seen.hosts[node].driver.loaded):
                replaced += 1
                assert plan.actions[node, "nvidia_driver"] == "replace", seed
        if any(
            case.before[path] != case.after[path] for path in ("slurm.version", "packages.slurm")
        ):
            both = set(case.old.groups["slurm_compute"]) & set(case.new.groups["slurm_compute"])
            assert both <= set(plan.drain.nodes), seed
    assert replaced > len(SEEDS) / 20


def test_with_nodes_the_others_get_slurms_files_and_nothing_else():
    carried = 0
    for seed in SEEDS:
        case, rng = trial(seed), random.Random(seed)
        nodes = {*case.old.site.config.line_of, *case.new.site.config.line_of}
        chosen = frozenset(rng.sample(sorted(case.new.site.config.line_of), 2))
        plan, others = case.plan(hosts=chosen), nodes - chosen
        if any(finding.severity == "error" for finding in plan.findings):
            continue
        carried += bool(plan.actions)
        batches = (node for batch in plan.driver_batches for node in batch)
        assert others.isdisjoint(
            [*plan.drain.nodes, *plan.resumed_nodes, *plan.marked_down, *batches]
        ), seed
        for (host, role), action in plan.actions.items():
            if host in others:  # the node code, which writes the files, may have to come first
                assert role in ("slurm_config", "slurm_base"), seed
                assert action in ("write", "reconfigure"), seed
                assert case.old.files != case.new.files, seed
    assert carried > len(SEEDS) / 5


def test_an_exception_changes_no_price_and_no_default():
    excepted = 0
    for seed in SEEDS:
        case = trial(seed)
        excepted += bool(case.old.site.cluster.exceptions)
        faulty, sound = (prices_and_defaults(one.site.config) for one in (case.old, case.sound))
        assert faulty == sound, seed
    assert excepted > len(SEEDS) / 2


@pytest.mark.parametrize(
    "first", [{}, {"parts": frozenset({"accounts", "base"})}, {"hosts": frozenset({"g1"})}]
)
def test_planning_again_after_a_plan_finds_nothing_due(first):
    """A narrowed run comes first where it is not refused, and the whole one then finishes it."""
    for seed in SEEDS:
        case = trial(seed)
        seen = case.seen
        for options in (Options(**first), Options()):
            plan = make_plan(case.new, seen, options)
            if not any(finding.severity == "error" for finding in plan.findings):
                seen = carried_out(plan, case.new, seen)
                again = make_plan(case.new, seen, options)
                assert (again.steps, dict(again.actions)) == ((), {}), seed
            else:
                assert not options.is_whole, (seed, plan.findings)


def test_every_action_is_shown_and_a_plan_is_within_itself():
    for seed in SEEDS:
        plan = trial(seed).plan()
        shown = {node for step in plan.steps for node in step.nodes}
        upgraded = [
            step.text for step in plan.steps if "Slurm" in step.text and step.action == "drain"
        ]
        for (host, role), action in plan.actions.items():
            # A line under the steps says how slurmctld reads the files, and where they go.
            is_summed_up = plan.controller.activation and role in ("slurm_config", "slurmctld")
            assert host in shown or is_summed_up or role == "slurm_accounts" or upgraded, (
                seed,
                action,
            )
        assert bool(plan.steps) >= bool(plan.actions), seed
        assert list(beyond(plan, trial(seed).plan(), Consent())) == [], seed


def test_work_that_became_due_after_the_approval_is_named():
    case = trial(0)
    settled = carried_out(case.plan(), case.new, case.seen)
    approved = make_plan(case.new, settled, Options())
    dead = settled.hosts["c1"]._replace(receipts={}, running=[])
    fresh = make_plan(case.new, settled._replace(hosts={**settled.hosts, "c1": dead}), Options())
    (finding,) = beyond(approved, fresh, Consent())
    assert finding.code == "unplanned-work" and "on c1" in finding.message
