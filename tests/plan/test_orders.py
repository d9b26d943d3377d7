"""Single orders and findings of a plan, each beside the case in which it must not appear."""

import pytest
import yaml

from clustergen.host.spec import job_risks
from clustergen.host.spec.associations import Associations, Entry, EntryChange
from clustergen.host.spec.job_risks import Relation
from clustergen.host.spec.observed import HostState, Observation, Receipt
from clustergen.host.system.users import keys_digest
from clustergen.model.loader import open_site
from clustergen.model.lowering.associations import associations_of
from clustergen.planning import access, keys, records, retirement, scope, stranded
from clustergen.planning.plan import Options, Restored
from clustergen.planning.planner import make_plan
from clustergen.services import local_users
from clustergen.services.spec import Situation
from clustergen.slurm.config import Setting
from clustergen.steps import Loss
from tests.plan.case_files import inputs
from tests.plan.simulation import job
from tests.support.sites import write_model


@pytest.fixture
def given(tmp_path):
    return lambda case: inputs(yaml.safe_load(case), tmp_path)[:3]


@pytest.fixture
def plan(given):
    return lambda case: make_plan(*given(case))


def codes(plan):
    return {finding.code for finding in plan.findings}


def test_a_change_comes_with_its_diff_and_marks_its_nodes_down(plan):
    made = plan("{after: {exceptions: {g2: {reason: fan, down: true}}}}")
    assert made.marked_down == ("g2",) and "State=DRAIN" in made.diff


def test_a_host_without_python_is_named(plan):
    made = plan(
        "{after: {nodes: {gpu: {hosts: 'g[1-3]'}}}, observed: {hosts: {g3: {clock: null}}}}"
    )
    assert made.without_python == ("g3",)


def test_a_refused_rotation_hides_no_other_finding(plan):
    made = plan(
        "{options: {rotate_key: jwt}, observed: {hosts: {head: {unfinished_restore: true}}}}"
    )
    assert codes(made) == {"key-not-rotated", "unfinished-restore"}


@pytest.mark.parametrize(("stale", "activation"), [("[slurmctld]", "restart"), ("[]", None)])
def test_an_outdated_controller_restarts_only_when_its_role_is_due(stale, activation, plan):
    made = plan(f"{{observed: {{hosts: {{head: {{stale: {stale}, outdated: [slurmctld]}}}}}}}}")
    assert made.controller.activation == activation


@pytest.mark.parametrize("state", ["DOWN", None])
def test_a_partitions_declared_state_is_passed_on(state, plan):
    closed = "{partitions: {main: {conf: {State: DOWN}}}}"
    case = (
        f"{{after: {closed}}}"
        if state
        else f"{{before: {closed}, after: {closed.replace('DOWN', 'DROP')}}}"
    )
    assert plan(case).controller.declared_states == (("main", state or "UP"),)


def test_from_23_11_a_restart_keeps_the_partitions_states(plan):
    case = "{before: {slurm: {version: '%s'}}, after: {slurm: {conf: {SlurmctldPidFile: /run/x}}}}"
    assert [plan(case % r).controller.keeps_state for r in ("23.02", "23.11")] == [False, True]


@pytest.mark.parametrize("gpus", ["{a100: 3}", "[{type: a100, minors: [0, 1, 2, 5]}]"])
def test_nodes_whose_gpus_change_are_rehearsed(gpus, plan):
    assert plan(f"{{after: {{nodes: {{gpu: {{gpus: {gpus}}}}}}}}}").rehearsed_nodes == ("g1", "g2")


def test_nodes_are_orphans_only_if_they_run_and_are_ours_and_nothing_is_restored(given):
    desired, seen, options = given("{observed: {hosts: {g2: {stopped: [slurmd]}}}}")
    lost = Observation({**seen.hosts, "head": HostState(clock=0.0)})
    assert make_plan(desired, lost, options).orphans == ("g1",)
    restore = Options(restored=(Restored("state", "head", "/backups/state", None),))
    assert make_plan(desired, lost, restore).orphans == ()


def test_nodes_does_not_leave_out_a_node_that_is_put_down(plan):
    made = plan("{after: {exceptions: {g2: {reason: fan, down: true}}}, options: {nodes: g1}}")
    assert [f.nodes for f in made.findings if f.code == "outside-nodes"] == [("g2",)]


def test_nodes_chooses_among_the_observed_hosts(given):
    _, seen, options = given("{options: {nodes: g1}}")
    assert list(scope.chosen(seen, options).hosts) == ["g1"]


def test_a_former_host_keeps_its_keys_if_the_model_says_so(given):
    case = "{before: {offboarding: {hosts: %s}}, observed: {history: {hosts: {g9: 10.0.0.9}}}}"
    assert retirement.former_hosts(*given(case % "true")[:2]) == {"g9": "10.0.0.9"}
    assert retirement.former_hosts(*given(case % "false")[:2]) == {}


def test_a_rotation_drains_the_dynamic_nodes_too(given):
    desired, seen, options = given("{options: {rotate_key: munge}}")
    nodes = {**seen.controller.nodes, "new1": seen.controller.nodes["g1"]}
    seen = seen._replace(controller=seen.controller._replace(nodes=nodes))
    (change,) = keys.changes(desired, seen, {}, options)
    assert change.drain.risks[0].names == ("new1",)


def test_the_key_that_a_package_made_on_a_bare_host_is_not_in_use():
    hosts = {
        "head": HostState(munge_key="made"),
        "g1": HostState({"munge": Receipt("")}, munge_key="ours"),
    }
    assert keys.keys_in_use(Observation(hosts), None) == ("munge:ours",)


def test_only_the_users_whose_keys_change_are_named(given):
    desired, seen, _ = given("{before: {users: {ann: {uid: 3001}, bob: {uid: 3002}}}}")
    had = {"ann": keys_digest([]), "bob": "another", "gone": "another"}
    seen = seen._replace(hosts={"g1": HostState(local_users=had)})
    situation = Situation(desired.site, desired.groups, seen, {("g1", "local_users"): None})
    first = next(local_users.SERVICE.steps(situation))
    assert first.text == "change the SSH keys of bob"


@pytest.mark.parametrize(
    ("exists", "hosts", "loses"),
    [
        (True, {"head": HostState({"slurmdbd": Receipt("")})}, True),
        (False, {"head": HostState({"slurmdbd": Receipt("")})}, False),
        (True, {"head": HostState()}, False),
        (True, {}, False),
    ],
)
def test_a_restore_loses_records_only_where_there_is_a_database(exists, hosts, loses):
    restored = [Restored("database", "head", "/backups/database", None)]
    ((step, _),) = records.restore_steps(restored, Observation(hosts), exists)
    assert (step.loses == Loss.RECORDS) == loses


@pytest.mark.parametrize(
    ("storage", "found"),
    [
        ({"StorageHost": None, "StorageLoc": None}, ("head", "slurm_acct_db")),
        ({"StorageHost": "head", "StorageLoc": "own"}, ("head", "own")),
        ({"StorageHost": "far"}, None),
    ],
)
def test_which_database_can_be_backed_up(storage, found, tmp_path):
    config = open_site(write_model(tmp_path)).config
    for key, value in storage.items():
        config.dbd.remove(key)
        if value:
            config.dbd.put(Setting(key, value))
    seen = Observation({"head": HostState(running=["mariadb", "slurmdbd"])})
    assert records.reachable_database(config, seen) == found


def test_a_change_of_an_entry_that_is_gone_does_not_bring_it_back():
    entry = Entry("user", "ann", "vision", {"Share": "2"})
    for before, entries in ((None, [entry]), ({"Share": "1"}, [])):
        after = access.after_changes(Associations("test", [], {}), [EntryChange(entry, before)], [])
        assert after.entries == entries


POLICY = """
partitions: {other: {nodes: gpu}}
accounts: {top: {}, middle: {parent: top}, low: {parent: middle, users: [user1]}}
nodes: {gpu: {features: [a, b, c]}}
licenses: {matlab: 2}
"""


@pytest.mark.parametrize(
    ("queue", "change", "numbers"),
    [
        ([{"resources": "cpu=9"}], "accounts: {top: {total: {cpus: 8}}}", ["1"]),
        (
            [{"partitions": [name], "time_limit": "2:00:00"} for name in ("other", "main")],
            "partitions: {main: {max_time: 1h}}",
            ["2"],
        ),
        (
            [{"features": "a&b&c"}, {"features": "[a*1&c*1]"}],
            "nodes: {gpu: {features: [a, b]}}",
            ["1"],
        ),
        ([{"resources": "cpu=1,gres/gpu=1"}], "nodes: {gpu: {gpus: []}}", ["1"]),
        ([{"licenses": "maple|matlab:2"}, {"licenses": "matlab@db"}], "licenses: {matlab: 1}", []),
        ([{"licenses": "matlab"}, {"licenses": "matlab:2"}], "licenses: {matlab: 1}", ["2"]),
        ([{"user": "user9"}], "partitions: {main: {allow_groups: staff}}", ["1"]),
    ],
)
def test_each_pending_job_is_checked_for_what_it_asks(queue, change, numbers, tmp_path):
    before = write_model(tmp_path / "before", POLICY)
    sites = map(open_site, (before, write_model(tmp_path / "after", change, before.read_text())))
    groups = {"staff": ["user1"]}
    policies = [stranded.Policy.of(s.config, associations_of(s.cluster), groups) for s in sites]
    jobs = [job(n, account="low", qos="normal")._replace(**asks) for n, asks in enumerate(queue, 1)]
    found = [name for _, drain in stranded.steps(jobs, *policies) for name in drain.risks[0].names]
    assert found == numbers


def test_new_host_code_checks_the_mounts_of_nodes_before_it_can_drain_them(plan):
    stale = "observed: {hosts: {g1: {stale: [slurm_base]}}}"
    assert plan(f"{{{stale}}}").redeclared_nodes == ()
    assert plan(f"{{before: {{nodes: {{gpu: {{mounts: /data}}}}}}, {stale}}}").redeclared_nodes == (
        "g1",
    )


def test_a_node_whose_gres_alone_changes_is_rehearsed(plan):
    made = plan("{after: {nodes: {gpu: {conf: {Gres: 'gpu:a100:4,bandwidth:4'}}}}}")
    assert made.rehearsed_nodes == ("g1", "g2")


def test_a_job_that_may_use_either_of_two_reservations_is_at_risk_by_each():
    waiting = job(1)._replace(reservation="course,exam")
    assert job_risks.at_risk([job_risks.Risk(Relation.IN_RESERVATION, ("exam",))], [waiting])
