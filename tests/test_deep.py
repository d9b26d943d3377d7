"""`validate --deep`: the programs' output, and who is blamed."""

import json
import random

import pytest

from clustergen.host.core.programs import Result as Job
from clustergen.host.services.deep import jobs, outputs, verdicts
from clustergen.host.services.deep.outputs import Figure, Result
from clustergen.model.loader import open_site
from clustergen.model.lowering.deep_plan import deep_plan_of
from tests.support.sites import write_model

STARTED = "clustergen: the job has started\n"


def real(corpus, name):
    return (corpus / "burn-in" / name).read_text()


def test_nccl_is_judged_by_its_largest_size_and_not_its_average(corpus):
    text = real(corpus, "nccl_allreduce.log")
    assert outputs.nccl(text) == Result([Figure("bus bandwidth", 235.26, "GB/s")])
    assert outputs.nccl(text.replace("values : 0 OK", "values : 12 FAILED")).faults
    assert outputs.nccl(text[:3000]).not_run
    assert "without MPI" in outputs.nccl(text + text, hosts=2).not_run
    assert outputs.nccl("g1: Test NCCL failure common.cu:1005 'unhandled cuda error'").faults


def test_nvbandwidth_is_judged_by_its_lowest_cell(corpus):
    figures = {f.name: f for f in outputs.nvbandwidth(real(corpus, "nvbandwidth.log")).figures}
    assert figures["host_to_device_memcpy_ce"][1:] == (269.33, "GB/s", "GPU 1")
    assert len(figures) == 14 and "host_device_latency_sm" not in figures
    assert outputs.nvbandwidth("Waived:\nWaived:\n").not_run


def test_gpu_burn_is_judged_by_its_words_and_not_its_status(corpus):
    text = real(corpus, "gpu_burn.log")
    sound = outputs.gpu_burn(text)
    assert not sound.faults and 5000 < sound.figures[0].value < 20000
    faulty = Job(0, STARTED + text.replace("GPU 5: OK", "GPU 5: FAULTY"), "")
    assert jobs.result_of("burn", "gpu_burn", faulty, 1).faults == ["GPU 5 computed wrongly"]
    died = text.replace("errors: 0 - 0 -", "errors: 0 - 0  (DIED!)-")
    assert outputs.gpu_burn(died).faults == ["GPU 1 died"]
    assert outputs.gpu_burn(text.partition("Tested")[0]).not_run


def dcgm(key, *tests, **more):
    tests = [{"name": name, "results": results} for name, *results in tests]
    return outputs.dcgm(json.dumps({key: {"test_categories": [{"tests": tests}], **more}}))


@pytest.mark.parametrize(
    ("key", "gpu"), [("DCGM GPU Diagnostic", "gpu_id"), ("DCGM Diagnostic", "entity_id")]
)
def test_dcgm_3_and_4(key, gpu):
    def failed(severity):
        return {
            gpu: 1,
            "status": "Fail",
            "warnings": [{"error_severity": severity, "warning": "bad"}],
        }

    passed, skipped = {gpu: 0, "status": "Pass"}, {gpu: 0, "status": "Skip"}
    assert dcgm(key, ("memory", passed)) == Result((), [], [])
    assert dcgm(key, ("memory", passed, failed(2))).faults == ["memory on GPU 1: bad"]
    assert dcgm(key, ("software", failed(5)), ("memory", passed)) == Result(
        (), [], ["software on GPU 1: bad"]
    )
    assert dcgm(key, ("software", failed(5)), ("memory", skipped)).not_run
    assert dcgm(key, ("memory", skipped)).not_run
    assert dcgm(key, runtime_error="no host engine").not_run == "no host engine"
    assert outputs.dcgm("Error: unable to establish a connection").not_run


@pytest.mark.parametrize("test", ["dcgm", "nccl", "copy", "burn", "nccl_pairs"])
def test_a_test_that_gave_no_result_is_never_a_pass(test):
    def result(*job):
        return jobs.result_of(test, "program", Job(*job), 1)

    assert (
        result(127, STARTED, "srun: error: g1: task 0: Exited").not_run
        == "program is not installed"
    )
    assert (
        "libcuda"
        in result(127, STARTED, "error while loading shared libraries: libcuda.so.1").not_run
    )
    assert result(0, STARTED, "").not_run and result(1, "", "srun: error: Invalid account").not_run
    assert result(143, STARTED, "*** STEP 7.0 CANCELLED DUE TO TIME LIMIT ***").faults == [
        "program hung"
    ]
    assert (
        result(1, "", "srun: error: Unable to allocate resources: Requested nodes are busy") is None
    )


def speed(value):
    return Result([Figure("speed", value, "GB/s")])


def judged(values, floor=None):
    results = {f"g{n}": speed(value) for n, value in enumerate(values, 1)}
    findings = verdicts.of_nodes("nccl", results, verdicts.Bar.of(results.values(), 10, floor))
    return [(finding.code, *finding.nodes) for finding in findings]


def test_a_node_is_compared_with_the_median_and_the_floor():
    assert judged([100, 95, 91, 104]) == []
    assert judged([100, 80]) == [("deep-slow", "g2")]
    assert judged([50, 50], floor=60) == [("deep-slow", "g1"), ("deep-slow", "g2")]
    assert judged([100]) == [("not-judged", "g1")] and judged([100], floor=60) == []


def paired(nodes, measure, floor=None):
    def run(pairs):
        busy = [node for pair in pairs for node in pair]
        assert len(busy) == len(set(busy)), "a node is in two jobs at once"
        return {pair: measure(*pair) for pair in pairs}

    return [(f.code, *f.nodes) for f in verdicts.Pairing(run).findings(nodes, 10, floor)]


@pytest.mark.parametrize("seed", range(60))
def test_only_the_slow_nodes_are_blamed_and_never_their_partners(seed):
    chance = random.Random(seed)
    nodes = [f"g{n}" for n in range(chance.randint(4, 21))]
    slow = set(chance.sample(nodes, chance.randint(0, len(nodes) // 4)))
    findings = paired(
        nodes, lambda *pair: speed((50 if slow & {*pair} else 100) + chance.random() * 4)
    )
    assert sorted(findings) == [("deep-slow", node) for node in sorted(slow)]


def test_where_no_single_node_is_at_fault_none_is_blamed():
    four = ["a", "b", "c", "d"]
    assert paired(four, lambda *pair: speed(50 if pair == ("a", "b") else 100)) == [
        ("deep-pair-slow", "a", "b")
    ]
    assert paired(four[:2], lambda *pair: speed(50), floor=80) == [("deep-pair-slow", "a", "b")]
    assert paired(four, lambda *pair: Result(faults=["hung"]) if "d" in pair else speed(9)) == [
        ("deep-failed", "d")
    ]
    assert {code for code, *_ in paired(four, lambda *pair: Result(not_run="absent"))} == {
        "deep-not-run"
    }


def test_which_tests_go_where(tmp_path):
    groups = {
        "one": {"gpus": {"l4": 1}},
        "amd": {"hosts": "a[1-2]", "gpus": {"mi210": 2}},
        "mig": {"gpus": [{"type": "a100", "mig": {"1g.10gb": 7}}]},
        "cpu": {},
    }
    change = {
        "nodes": {name: {"cpus": 8, "memory": "8G", **group} for name, group in groups.items()},
        "partitions": {
            "main": {"nodes": "ALL", "conf": {"ReqResv": "yes"}},
            "open": {"nodes": "gpu"},
        },
    }
    site = open_site(write_model(tmp_path, change))
    plan, skipped = deep_plan_of(site.cluster, site.config)
    assert {t.group: (t.partition, " ".join(t.tests)) for t in plan.targets} == {
        "gpu": ("open", "dcgm nccl copy burn nccl_pairs"),
        "one": ("main", "dcgm copy burn"),
        "amd": ("main", "nccl nccl_pairs"),
    }
    assert [(f.code, f.nodes) for f in skipped] == [("deep-skipped", ("mig",))]


def test_a_warning_of_dcgm_is_no_error():
    (finding,) = verdicts.of_nodes(
        "dcgm", {"g1": Result(warnings=["odd"])}, verdicts.Bar({}, 10, None)
    )
    assert (finding.code, finding.severity) == ("deep-warning", "warning")
