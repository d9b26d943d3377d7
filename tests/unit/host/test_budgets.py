import datetime
import random

import pytest

from clustergen.host.spec.budgets import Budget, limit_on_all_jobs, standing


def day(text):
    return datetime.date.fromisoformat(text)


@pytest.mark.parametrize(
    ("period", "today", "days"),
    [
        ("month", "2028-02-10", "2028-02-01 2028-02-29"),
        ("month", "2027-12-31", "2027-12-01 2027-12-31"),
        ("quarter", "2027-10-01", "2027-10-01 2027-12-31"),
        ("quarter", "2027-03-31", "2027-01-01 2027-03-31"),
        ("year", "2027-07-04", "2027-01-01 2027-12-31"),
        ("2027-02-03/2027-04-05", "2030-01-01", "2027-02-03 2027-04-05"),
    ],
)
def test_the_days_of_a_period(period, today, days):
    assert Budget(1, period).days(day(today)) == tuple(map(day, days.split()))


@pytest.mark.parametrize(
    ("period", "hours", "expected"),
    [
        ("month", {}, (0, 100, "")),
        ("month", {"2027-02-28": 500, "2027-03-02": 10}, (10, 90, "")),
        ("month", {"2027-03-02": 20, "2027-03-09": 30}, (50, 50, "2027-03-21")),
        ("month", {"2027-03-02": 60, "2027-03-04": 45, "2027-03-05": 1}, (106, 0, "2027-03-04")),
        ("2027-04-01/2027-05-01", {"2027-03-02": 5}, (0, 0, "")),
        ("2027-01-01/2027-03-10", {"2027-03-02": 5}, (5, 0, "")),
    ],
)
def test_what_is_used_what_is_left_and_when_it_runs_out(period, hours, expected):
    assert (
        standing("a", Budget(100, period), hours, datetime.datetime(2027, 3, 11))[-3:] == expected
    )


def test_decay_until_the_next_run_never_gives_more_room_than_is_left():
    choose = random.Random(1)
    for _ in range(500):
        left, counted, kept = choose.uniform(0, 99), choose.randrange(10**6), choose.uniform(0.9, 1)
        assert (
            left * 60 - 2 < limit_on_all_jobs(left, counted, kept) - counted * kept < left * 60 + 1
        )
    assert limit_on_all_jobs(0, 5000, 1) == 0
