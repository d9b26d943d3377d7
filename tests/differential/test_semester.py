"""Budgets, last days and charges against a real slurmctld, on a clock that is stepped forward."""

import contextlib
import re
from collections import Counter

import pytest

from clustergen.host import wire
from clustergen.host.slurm.job_records import Period
from clustergen.model.loader import open_site
from clustergen.reports import collect
from tests.differential.played import files_of, play

pytestmark = pytest.mark.lab
RELEASES = ["24.11", pytest.param("26.05", marks=pytest.mark.slow)]
COMMON = """
slurm: {conf: {SlurmdTimeout: 0, ReturnToService: 2, PriorityCalcPeriod: 1, SchedulerParameters: "batch_sched_delay=0,sched_interval=1"}}
partitions: {scavenger: {nodes: gpu}}
"""
SEMESTER = """
priority: {half_life: 1d}
qos: {other: {}, deadline: {}}
accounts:
  course: {budget: {gpu_hours: 20, period: month}, qos: [normal, other], users: {user1: {default: true}}}
  below: {parent: course, users: [user1]}
  lab: {users: {user2: {qos: {deadline: {until: 2031-03-15}}}, user3: {until: 2031-03-14}}}
"""
YEAR = """
nodes: {gpu: {gpus: {a100: 4, h100: 4}}}
accounts: {a: {users: {user1: {default: true}}}, b: {users: [user1]}}
rates: {currency: EUR, gpu_hour: {h100: 2.00, a100: 1.10}, partitions: {scavenger: 0.25}}
"""


@pytest.mark.parametrize("release", RELEASES)
def test_a_budget_holds_for_a_month_and_renews_and_a_grant_ends_on_its_day(release, tmp_path):
    seen = play("semester", release, files_of(tmp_path, release, COMMON + SEMESTER))
    (standing,) = wire.loads(seen.pop("standing"))
    used = seen.pop("march")
    print(f"{release}: {used:.3f} of 20 GPU-hours were used; {standing}")
    assert 20 - 11 / 60 < used <= 20 and standing.used == pytest.approx(used, abs=0.01)
    assert seen == {
        "too large is accepted": False,
        "killed": [],
        "grant": {"14": True, "15": True, "16": False},
        "member": {"14": True, "15": False, "16": False},
        "running": ["RUNNING", "RUNNING"],
        "after their days": ["PENDING", "PENDING"],
        "last night": ["PENDING", "AssocGrpGRESMinutes"],
    }


@pytest.mark.parametrize("release", RELEASES)
def test_charges_are_a_plain_sum_over_sacct_and_the_months_add_up(release, tmp_path, monkeypatch):
    seen = play("year", release, files_of(tmp_path, release, COMMON + YEAR))

    def charges(items):
        session = contextlib.nullcontext((None, iter(wire.loads(items))))
        monkeypatch.setattr(collect, "session", lambda *arguments: session)
        found = collect.collect(open_site(tmp_path), Period(1)).charges
        return Counter({one[:3]: one.charge for one in found})

    plain = Counter()
    for account, partition, seconds, resources in (row.split("|") for row in seen["sacct"].split()):
        (kind,) = re.findall(r"gpu:(\w+)=1", resources)
        rate = {"h100": 2, "a100": 1.1}[kind] * (0.25 if partition == "scavenger" else 1)
        plain[account, kind, partition] += int(seconds) / 3600 * rate
    *months, year = map(charges, seen["streams"])
    assert len(seen["sacct"].split()) == 36 and all(months)
    assert year == pytest.approx(plain) and sum(months, Counter()) == pytest.approx(year)
