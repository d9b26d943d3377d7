"""Which of the declared reservations are made, changed and deleted."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustergen.host.spec.reservations import PERIODS, Wanted, as_shown, compare
from clustergen.host.spec.slurm_state import Reservation

NOW = "2027-01-10T12:00:00"
SOON = Wanted("2027-01-11T08:00:00", "2027-01-11T10:00:00", "g1")
PAST = Wanted("2027-01-01T08:00:00", "2027-01-01T10:00:00")
LIVE = Reservation("r", "g1", users=["root"], start=SOON.start, end=SOON.end)


def made(wanted):
    return {"r": {"wanted": wanted._asdict(), "showed": as_shown(wanted, LIVE)}}


@pytest.mark.parametrize(
    ("declared", "live", "ours", "in_use", "expected"),
    [
        (SOON, None, {}, [], "create"),
        (SOON, LIVE, made(SOON), [], None),
        (SOON, None, made(SOON), [], "create"),
        (SOON._replace(users="u"), LIVE, made(SOON), [], "update"),
        (SOON, LIVE._replace(nodes="g2"), made(SOON), [], "update"),
        (SOON, LIVE, {"r": {"wanted": SOON._asdict()}}, [], "update"),
        (SOON, LIVE, {}, [], "foreign"),
        (None, LIVE, {}, [], None),
        (None, LIVE, made(SOON), [], "delete"),
        (None, LIVE, made(SOON), ["r"], "in use"),
        (PAST, None, {}, [], "over"),
        (PAST, None, made(PAST), [], None),
        (PAST._replace(repeat="weekly"), None, {}, [], "create"),
    ],
)
def test_what_is_done(declared, live, ours, in_use, expected):
    work = compare({"r": declared} if declared else {}, [live] if live else [], ours, in_use, NOW)
    assert [one.verb for one in work] == ([expected] if expected else [])


@settings(derandomize=True)
@given(st.integers(0, 10**8), st.sampled_from(list(PERIODS)))
def test_one_that_repeats_is_made_at_its_first_occurrence_that_has_not_ended(seconds, repeat):
    first = datetime.fromisoformat(PAST.end)
    now = first + timedelta(seconds=seconds)
    end = datetime.fromisoformat(PAST._replace(repeat=repeat).next_at(now.isoformat()).end)
    assert now < end <= now + PERIODS[repeat] and not (end - first) % PERIODS[repeat]
