"""Budgets, last days, `conf:` of the accounts, `idle_jobs`, and the default prices of GPUs."""

from pathlib import Path

import pytest

from clustergen import check, render
from clustergen.model.loader import open_site
from clustergen.reports.guide import guide
from tests.support.sites import write_model

SEMESTER = Path(__file__).with_name("semester.yaml")
BUDGET = "budget: {gpu_hours: 5, period: year}"


def test_the_semester_loads_as_written_and_its_guide_has_the_policy():
    site = open_site(SEMESTER)
    assert site.findings == [] and "safe" in site.config.settings.words("AccountingStorageEnforce")
    page = guide(site)
    for words in ("| `vision` | 5,000 each quarter |", "clustergen-why JOB", "cancelled after 2h"):
        assert words in page


def test_an_h100_costs_no_less_than_an_a100_and_gets_its_own_nodes_share():
    site = open_site(SEMESTER)
    assert "GRES/gpu:h100=16,GRES/gpu:a100=16" in site.config.partitions[0].text(
        "TRESBillingWeights"
    )
    assert site.config.gpu_defaults["main"] == {"h100": (None, 10376), "a100": (16, None)}


@pytest.mark.parametrize(
    ("change", "prices", "has_script"),
    [
        ("{}", "a100=8,GRES/gpu:h100=8", True),
        ("gpu_types: {h100: {billing: 3}}", "a100=8,GRES/gpu:h100=3", True),
        ("gpu_types: {a100: {billing: 20}}", "a100=20,GRES/gpu:h100=20", True),
        ("partitions: {main: {cpus_per_gpu: 2, memory_per_cpu: 1G}}", "h100=8", False),
    ],
)
def test_what_the_admin_states_wins_over_those_defaults(change, prices, has_script, tmp_path):
    mixed = """
    nodes: {hopper: {hosts: h1, cpus: 24, memory: 1T, gpus: {h100: 4}}}
    partitions: {main: {nodes: [gpu, hopper]}}
    """
    site = open_site(write_model(tmp_path, change, write_model(tmp_path, mixed).read_text()))
    assert prices in site.config.partitions[0].text("TRESBillingWeights")
    assert ("scripts/job_submit.lua" in render(site.cluster)) == has_script


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("period: quarter", "period: week", "bad-value"),
        ("period: quarter", "period: year, until: 2099-01-01", "budget-period"),
        ("from: 2026-01-01, ", "", "budget-period"),
        ("from: 2026-01-01", "from: 2100-01-01", "budget-period"),
        ("from: 2026-01-01", "first_day: 2026-01-01", "unknown-field"),
        ("gpu_hours: 5000", "gpu_hours: -5", "bad-value"),
        ("until: 2099-06-30", "until: 2099-06-31", "bad-value"),
        ("qos: {deadline:", "qos: {deadlin:", "unknown-qos"),
        ("qos: {deadline:", "qos: {standard:", "end-bypassed"),
        ("coordinators: [user1]", "coordinators: [usr1]", "unknown-user"),
        ("MaxJobsAccrue: 20", "MaxJobsAcrue: 20", "unknown-key"),
        ("MaxJobsAccrue: 20", "MaxJobsAccrue: many", "bad-value"),
        ("MaxJobsAccrue: 20", "Fairshare: 5", "conf-clash"),
        ("MaxJobsAccrue: 20", "GrpTRES: gres/fpga=1", "bad-value"),
        ("MaxJobsAccrue: 20", "Description: a|b", "bad-value"),
        ("Flags: DenyOnLimit", "Flags: DenyOnLimits", "bad-value"),
        ("h100: 2.00", "h100: two", "bad-value"),
        ("cancel_after: 2h,", "cancel_after: 1h,", "bad-value"),
        ("exempt_users: [user1]", "exempt_users: [usr1]", "unknown-exemption"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(old, new, code, tmp_path):
    text = SEMESTER.read_text()
    (tmp_path / "cluster.yaml").write_text(text.replace(old, new, 1))
    line = text[: text.index(old)].count("\n") + 1
    assert [(f.code, f.severity, f.place.line) for f in check(tmp_path)] == [(code, "error", line)]


@pytest.mark.parametrize(
    "change",
    [
        "qos: {normal: {usage_factor: 0.5}}",
        "qos: {normal: {conf: {GrpTRESMins: gres/gpu=9}}}",
        "{qos: {own: {conf: {MaxTRESMins: gres/gpu=9}}}, partitions: {main: {qos: own}}}",
        "accounts: {a: {users: {ann: {conf: {MaxTRESMins: gres/gpu=9}}}}}",
        "slurm: {conf: {PriorityUsageResetPeriod: weekly}}",
        "nodes: {gpu: {gpus: [{type: a100, count: 2, shards: 2}]}}",
    ],
)
def test_a_way_around_a_budget_is_an_error(change, tmp_path):
    base = write_model(tmp_path, f"accounts: {{a: {{{BUDGET}}}}}").read_text()
    assert [finding.code for finding in check(write_model(tmp_path, change, base))] == [
        "budget-bypassed"
    ]


def test_a_key_is_checked_against_the_release(tmp_path):
    change = "{slurm: {version: '22.05'}, accounts: {a: {conf: {Comment: hello}}}}"
    assert [finding.code for finding in check(write_model(tmp_path, change))] == [
        "option-not-in-release"
    ]


@pytest.mark.parametrize(("of_h100", "gres"), [({}, "shard:4"), ({"shards": 2}, "shard:a100:4")])
def test_shards_have_a_type_only_if_every_type_on_the_node_has_shards(of_h100, gres, tmp_path):
    gpus = [{"type": "h100", "count": 2, **of_h100}, {"type": "a100", "count": 1, "shards": 4}]
    change = {"controllers": ["head", "spare"], "slurm": {"state_dir": "/srv/state"}}
    change["nodes"] = {"gpu": {"gpus": gpus}}
    codes = [finding.code for finding in check(write_model(tmp_path, change))]
    assert ("gpu-sharing" in codes) == (not of_h100)
    change["slurm"]["tolerate"] = ["gpu-sharing"]
    site = open_site(write_model(tmp_path, change))
    assert site.config.nodes[0].text("Gres").endswith(gres)
