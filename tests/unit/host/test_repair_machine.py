"""The decisions of a repair: single stories, random ones with kills, and a year of real faults."""

import collections
import json
import random

import pytest

from clustergen.host.repair import machine
from clustergen.host.spec import repairs
from clustergen.host.spec.node_reports import Remedy
from clustergen.host.spec.repairs import DAY, Policy, Stage
from tests.support.repair_world import ROUND, World

UNATTENDED = Policy(unattended=True)
HOUR = 3600
FAULTS = [
    ("ecc-errors", "reset", "reset"),
    ("ecc-errors", "reset", "reboot"),
    ("ecc-errors", "reset", ""),
    ("gpu-lost", "reboot", "reboot"),
    ("gpu-lost", "reboot", ""),
    ("remap-failed", "person", ""),
]


def world_of(count=20, policy=UNATTENDED):
    return World([f"g{number}" for number in range(count)], policy)


def done(world, name="g0"):
    return [str(stage) for _, stage in world.hosts[name].done]


@pytest.mark.parametrize(
    ("fault", "steps", "reason"),
    [
        (FAULTS[0], ["reset"], ""),
        (FAULTS[1], ["reset", "reboot"], ""),
        (FAULTS[2], ["reset", "reboot"] * 2, "clustergen repair: held: 2 attempts left ecc-errors"),
        (FAULTS[3], ["reboot"], ""),
        (FAULTS[4], ["reboot"] * 2, "clustergen repair: held: 2 attempts left gpu-lost"),
        (FAULTS[5], [], "clustergen health: remap-failed: it fails"),
    ],
)
def test_each_fault_gets_the_least_that_can_clear_it(fault, steps, reason):
    world = world_of()
    world.fail("g0", *fault)
    world.run(HOUR)
    assert (done(world), world.hosts["g0"].reason.partition(";")[0]) == (steps, reason)


@pytest.mark.parametrize("policy", [Policy(), UNATTENDED._replace(spared=["g0"])])
def test_nothing_is_repaired_unasked_without_the_setting_or_on_a_server(policy):
    world = world_of(policy=policy)
    world.fail("g0", *FAULTS[0])
    world.run(HOUR)
    assert done(world) == [] and world.hosts["g0"].reason.startswith("clustergen health")


def test_a_fault_that_returns_after_each_repair_is_held_until_a_person_has_been():
    world = world_of()
    for _ in range(5):
        world.fail("g0", *FAULTS[0])
        world.run(HOUR)
    assert done(world) == ["reset"] * 2 and "failed again after 2" in world.hosts["g0"].reason
    world.hosts["g0"].reason = ""
    world.turn()
    world.run(HOUR)
    assert done(world) == ["reset"] * 3 and not world.hosts["g0"].reason


def test_a_node_that_never_boots_is_held_and_makes_room_for_the_next():
    world = world_of()
    world.hosts["g0"].boots = False
    world.fail("g0", *FAULTS[3])
    world.run(600)
    world.fail("g1", *FAULTS[0])
    world.run(HOUR - 600)
    assert (world.stage("g0"), done(world, "g1")) == (Stage.REBOOT, [])
    world.run(900)
    assert (world.stage("g0"), world.stage("g1")) == (Stage.HELD, Stage.REPAIRED)


def test_the_time_without_a_controller_does_not_count_against_a_node():
    world = world_of()
    world.fail("g0", *FAULTS[3])
    while not done(world):
        world.run(ROUND)
    world.now += DAY
    world.turn()
    world.run(300)
    assert world.stage("g0") is Stage.REPAIRED


def test_the_breaker_stops_new_repairs_but_no_return_and_no_admin():
    world = world_of()
    world.fail("g0", *FAULTS[3])
    while not done(world):
        world.run(ROUND)
    for number in range(1, 7):
        world.fail(f"g{number}", *FAULTS[0])
    world.run(HOUR)
    assert not world.hosts["g0"].reason and "over 20%" in world.cases["g1"].repair.note
    assert [name for name, host in world.hosts.items() if host.done] == ["g0"]
    world.turn(asked_for=["g1"])
    world.hosts["g2"].fault = None
    world.run(2 * HOUR)  # with four of twenty left, the repairs go on
    assert not any(host.reason for host in world.hosts.values()) and done(world, "g2") == []


def test_the_drains_of_people_and_of_apply_do_not_trip_the_breaker():
    world = world_of()
    for number in range(1, 20):
        world.hosts[f"g{number}"].reason = "mine" if number % 2 else "clustergen apply: a driver"
    world.fail("g0", *FAULTS[0])
    world.run(HOUR)
    assert world.stage("g0") is Stage.REPAIRED


def test_an_order_without_a_record_is_held_and_a_wait_does_not_last_for_ever():
    world = world_of()
    world.hosts["g0"].reason, world.hosts["g0"].jobs = "clustergen repair: reboot 7: x; y", 1
    world.hosts["g1"].jobs = 1
    world.fail("g1", *FAULTS[0])
    world.run(15 * DAY, step=300)
    assert "no record" in world.hosts["g0"].reason and "14 days" in world.hosts["g1"].reason


def meddle(chance, world, name):
    host, roll = world.hosts[name], chance.random()
    if roll < 0.3:
        world.fail(name, *chance.choice(FAULTS))
    elif roll < 0.4:
        host.fault = None
    elif roll < 0.5:
        host.reason = f"mine {world.now}"
    elif roll < 0.65:  # a person resumes it, with or without having fixed it
        host.reason, host.is_up, world.began[name] = "", True, []
    elif roll < 0.7:
        host.boots = not host.boots
    elif roll < 0.8:
        world.is_changing = not world.is_changing
    elif roll < 0.9:
        return [name]
    return []


@pytest.mark.parametrize("seed", range(60))
def test_killed_at_any_step_a_repair_stays_within_its_bounds_and_ends(seed):
    """The world itself asserts that no order goes to a busy node, and none returns unchecked."""
    chance = random.Random(seed)
    policy = Policy(True, chance.randint(1, 3), chance.randint(1, 2), deadline=600, settle=40)
    world, drains = world_of(chance.choice([3, 8, 20]), policy), {}
    for _ in range(500):
        world.now += chance.choice([1, ROUND, ROUND, 400])
        name = chance.choice(list(world.hosts)[:4])
        asked = meddle(chance, world, name) if chance.random() < 0.2 else []
        for name, host in world.hosts.items():
            if not host.reason.startswith("clustergen repair"):
                drains[name] = host.reason if host.reason.startswith("mine") else None
            host.jobs = max(host.jobs + chance.choice([-1, -1, not host.reason]), 0)
            for step in chance.sample([world.check_health, world.work], chance.randint(0, 2)):
                step(host)
        world.turn(asked, chance.choice(["", "before it writes", "before it acts"]))
        stages = [case.repair.stage for case in world.cases.values()]
        assert sum(stage in repairs.UNDER_WAY for stage in stages) <= policy.at_once
        assert all(len(times) <= policy.attempts for times in world.began.values())
        assert all(world.hosts[name].reason for name, drain in drains.items() if drain)

    world.is_changing = False
    for host in world.hosts.values():
        host.jobs = 0
    world.run(6 * HOUR, step=120)
    for name, case in world.cases.items():
        reason, repair = world.hosts[name].reason, case.repair
        is_stopped = "over 20%" in repair.note or "does not respond" in repair.note
        assert repair.stage in (*repairs.OVER, Stage.HELD) or is_stopped
        assert repairs.stage_in(reason) not in repairs.UNDER_WAY
        assert not drains[name] or reason == drains[name] or is_stopped


# The trace does not say what cleared a fault. One that was over within a day is taken to be of the
# kind that a reset or a reboot clears, and any other to stay until the trace says that it has ended.
AS_FINDINGS = {
    "GPU DBE(Double Bit ECC) > Threshold": ("ecc-errors", "reset"),
    "GPU xid Error": ("xid-fatal", "reset"),
    "GPU device unknow error": ("nvml-failed", "reboot"),
    "nvidia-smi Timeout": ("nvml-timeout", "reboot"),
    "GPU Lost": ("gpu-lost", "reboot"),
    "GPU device not found": ("gpu-missing", "reboot"),
}
FOR_A_PERSON = ("port-down", Remedy.PERSON)  # every other fault drains its node too


def play(world, trace):
    """Returns the most nodes that were out at once. Quiet stretches of the year are skipped."""
    start, most, ongoing = world.now, 0, collections.Counter()
    times = [start + int(event["event_time"] * DAY) for event in trace]
    for index, event in enumerate(trace):
        name, host = event["node_id"], world.hosts[event["node_id"]]
        world.now = max(world.now, times[index])
        if event["event_type"] == "fault_start":
            later = zip(trace[index + 1 :], times[index + 1 :], strict=True)
            ends = (at for e, at in later if (e["node_id"], e["event_type"]) == (name, "fault_end"))
            code, remedy = AS_FINDINGS.get(event["fault_type"]["Desc"], FOR_A_PERSON)
            is_brief = next(ends, float("inf")) - times[index] < DAY
            world.fail(name, code, remedy, remedy if is_brief else "")
            ongoing[name] += 1
        else:
            ongoing[name] -= 1
            if not ongoing[name]:
                host.fault, host.reason = None, ""
        following = times[index + 1] if index + 1 < len(times) else world.now + DAY
        world.check_health(host)
        while True:
            world.turn()
            cases = world.cases
            most = max(most, machine.failed_nodes(cases, world.nodes()))
            busy = [n for n, c in cases.items() if c.open_repair and c.repair.stage != "held"]
            if not busy or world.now + 120 > following:
                break
            world.now += 120
            for name in busy:
                world.check_health(world.hosts[name])
                world.work(world.hosts[name])
    return most


def test_in_a_year_of_real_faults_the_breaker_never_trips(corpus):
    trace = sorted(
        json.loads((corpus / "traces/node-faults.json").read_text()), key=lambda e: e["event_time"]
    )
    failed = list(dict.fromkeys(event["node_id"] for event in trace))
    world = World([*failed, *(f"sound{n}" for n in range(400 - len(failed)))], UNATTENDED)
    outcomes, decide = collections.Counter(), world.act

    def counting(host, repair, reason):
        outcomes[str(repair.stage) if reason else "returned"] += 1
        decide(host, repair, reason)

    world.act = counting
    most = play(world, trace)
    print(f"most out at once: {most}; {dict(outcomes)}")
    assert 30 <= most <= 35 and not machine.is_tripped(most, 400)
    assert outcomes["returned"] > 20 and outcomes["held"] > 20


def test_one_fault_on_every_node_trips_the_breaker_before_any_is_repaired():
    world, chance = world_of(400), random.Random(1)
    for name in world.hosts:
        world.fail(name, "driver-mismatch", "reboot", "reboot")
    turns = {name: chance.randrange(4) for name in world.hosts}  # each is checked every 120 s
    for turn in range(40):
        world.now += ROUND
        for name in (name for name in world.hosts if turns[name] == turn % 4):
            world.check_health(world.hosts[name])
        world.turn()
    assert {case.repair.note for case in world.cases.values()} == {
        "no new repair starts, because over 20% of the nodes have failed"
    }
    assert not any(case.attempts for case in world.cases.values())
