"""When a plan shows priorities, and what it shows. Real daemons judge the figures elsewhere."""

import dataclasses

import pytest

from clustergen.cli.plan_text import as_data, described
from clustergen.host.spec.priorities import Demand, Use, WaitingJob
from clustergen.planning.planner import make_plan
from clustergen.planning.priorities import forecast
from tests.plan.case_files import inputs

BEFORE = {"accounts": {"a": {"shares": 3, "users": ["ann"]}, "b": {"users": ["bob"]}}}


def plan_for(after, folder):
    return make_plan(*inputs({"before": BEFORE, "after": after}, folder)[:3])


@pytest.mark.parametrize(
    ("after", "is_shown"),
    [
        ({"accounts": {"b": {"shares": 9}}}, True),
        ({"accounts": {"b": {"parent": "a"}}}, True),
        ({"priority": {"age": 5}}, True),
        ({"partitions": {"main": {"tier": 5}}}, True),
        ({"accounts": {"b": {"users": ["bob", "cy"]}}}, False),
        ({"partitions": {"main": {"max_time": "1d"}}}, False),
    ],
)
def test_only_a_change_of_priorities_asks_for_the_queue(after, is_shown, tmp_path):
    assert bool(plan_for(after, tmp_path).priority_change) == is_shown


def test_more_shares_put_an_accounts_job_first(tmp_path):
    plan = plan_for({"accounts": {"b": {"shares": 9}}}, tmp_path)
    use = [
        Use(*owner, "", "1", "50") for owner in (("a", ""), ("a", "ann"), ("b", ""), ("b", "bob"))
    ]
    jobs = [
        WaitingJob(str(n), n, user, account, "normal", "main", False, n, 0, 60, 1, 1, {}, 0, None)
        for n, (user, account) in enumerate([("ann", "a"), ("bob", "b")], 1)
    ]
    demand = Demand(0, [Use("root", "", "", "1", "100"), *use], jobs)
    plan = dataclasses.replace(plan, forecast=forecast(plan.priority_change, demand))
    assert [" ".join(line.split()) for line in described(plan).splitlines()[2:]] == [
        "b 0.50 -> 1.00",
        "a 1.00 -> 0.50",
        "the pending jobs in their new order; 2 of 2 change places:",
        "2 bob b place 2 -> 1 priority 5000 -> 10000",
        "1 ann a place 1 -> 2 priority 10000 -> 5000",
    ]
    assert as_data(plan)["priorities"]["jobs"][0]["job"] == "2"
