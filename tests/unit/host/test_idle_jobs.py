"""When a job counts as idle, and what is then done."""

import random

import pytest

from clustergen.host.spec.idleness import (
    Deed,
    Rules,
    RunningJob,
    Watch,
    comment_with,
    judge,
    reports_in,
)
from clustergen.reports.idle import idle_among
from tests.plan.simulation import job

RULES = Rules(warn_after=3600, cancel_after=7200, max_grace=1800)
JOB = RunningJob("7", "7", "ann", "ml", "normal", "main", "2", "0", "", "")


def deeds(idle_at, rules=RULES, **fields):
    """By the minute, over four hours. `idle_at` gives each node's report, or None."""
    watch, done, comment = Watch(), {}, "theirs"
    for minute in range(240):
        for rank, seconds in enumerate(idle_at(minute * 60)):
            comment = comment_with(comment, rank, seconds)
        watch, deed = judge(
            JOB._replace(admin_comment=comment, **fields), rules, watch, minute * 60
        )
        done |= {minute: deed} if deed else {}
    assert comment.startswith("theirs")
    return done


def always(now):
    return now, now


@pytest.mark.parametrize(
    ("idle_at", "rules", "fields", "minutes"),
    [
        (always, RULES, {}, [60, 120]),
        (always, RULES._replace(cancel_after=None), {}, [60]),
        (always, RULES, {"comment": "idle-grace=10m"}, [70, 130]),
        (always, RULES, {"comment": "idle-grace=9h"}, [90, 150]),
        (always, RULES._replace(exempt_users=["ann"]), {}, []),
        (always, RULES._replace(exempt_partitions=["main"]), {}, []),
        (lambda now: (now, None), RULES, {}, []),  # one node works, or cannot tell
        (lambda now: (now, min(now, 6000)), RULES, {}, [60]),  # one node falls silent
        (lambda now: (now + 9000, now + 9000), RULES, {}, [1, 61]),  # the watch starts late
        (lambda now: (now, now if now < 6000 else None), RULES, {}, [60]),
    ],
)
def test_when_a_job_is_warned_and_cancelled(idle_at, rules, fields, minutes):
    assert deeds(idle_at, rules, **fields) == dict(zip(minutes, Deed, strict=False))


@pytest.mark.parametrize("seed", range(30))
def test_no_job_is_cancelled_unless_every_node_was_idle_since_its_warning(seed):
    choose = random.Random(seed)
    busy = [sorted(choose.sample(range(0, 14400, 60), choose.randint(0, 2))) for _ in range(2)]

    def idle_at(now):
        return [now - max([0, *(moment for moment in own if moment <= now)]) for own in busy]

    done = deeds(idle_at)
    for minute in (minute for minute, deed in done.items() if deed is Deed.CANCEL):
        assert min(idle_at(minute * 60)) >= 7200 and done[minute - 60] is Deed.WARN
    assert (Deed.CANCEL in done.values()) == any(min(idle_at(n * 60)) >= 7200 for n in range(240))


def test_a_nodes_report_comes_and_goes():
    comment = comment_with(comment_with("keep", 1, 5), 0, 9)
    assert reports_in(comment) == {0: 9, 1: 5}
    assert comment_with(comment_with(comment, 0, None), 1, None) == "keep"


def test_status_lists_the_job_that_wastes_the_most_first():
    jobs = [job(number, "g1", gpus=4) for number in (1, 2, 3, 4)]
    found = idle_among(jobs, {"1": [700], "2": [650, 900, 5], "3": [599]}, 600)
    assert [(one.job, *one[3:]) for one in found] == [("2", 4, 2, 650), ("1", 4, 1, 700)]
