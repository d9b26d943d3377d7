"""`validate --deep`: the programs' output, and who is blamed."""

import json
import random

import pytest

from clustergen.host.agents.deep import burn_log, dcgm_report, jobs, outputs, verdicts
from clustergen.host.agents.deep.results import Evidence, Figure, Result
from clustergen.host.core.programs import Result as Job
from clustergen.model.loader import open_site
from clustergen.model.lowering.deep_plan import deep_plan_of, drained_codes
from clustergen.validation.deep import failed_tests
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
    sound = burn_log.read(text)
    assert not sound.faults and 5000 < sound.figures[0].value < 20000
    faulty = Job(0, STARTED + text.replace("GPU 5: OK", "GPU 5: FAULTY"), "")
    assert jobs.result_of("burn", "gpu_burn", faulty, 1).faults == ["GPU 5 computed wrongly"]
    died = text.replace("errors: 0 - 0 -", "errors: 0 - 0  (DIED!)-")
    assert burn_log.read(died).faults == ["GPU 1 died"]
    assert burn_log.read(text.partition("Tested")[0]).not_run


def dcgm(key, *tests, **more):
    tests = [{"name": name, "results": results} for name, *results in tests]
    return dcgm_report.read(json.dumps({key: {"test_categories": [{"tests": tests}], **more}}))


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
    assert dcgm_report.read("Error: unable to establish a connection").not_run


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


def burn(*counts, speeds=(17000, 17000), ending="OK"):
    """Each of `counts` is a line of progress, with the work of each GPU so far."""
    text = ""
    for line, own in enumerate(counts, 1):
        work = "- ".join(f"{n} ({speed} Gflop/s) " for n, speed in zip(own, speeds, strict=True))
        text += f"\r{100 * line / len(counts):.1f}%  proc'd: {work}  errors: 0 - 0   temps: 60 C - 60 C "
    return burn_log.read(f"{text}\nTested 2 GPUs:\n\tGPU 0: OK\n\tGPU 1: {ending}\n")


def test_a_gpu_that_hangs_in_gpu_burn_is_not_ok():
    stopped = ["GPU 1 stopped working during the test"]
    assert burn(*((280 * n, 280 * min(n, 6)) for n in range(1, 11))).faults == stopped
    assert burn((22610, 4522)).faults == stopped
    assert burn(*((280 * n, 0) for n in range(1, 11))).faults == stopped
    both = burn(*((280 * min(n, 3),) * 2 for n in range(1, 11)))
    assert len(both.faults) == 2 and both.evidence == Evidence.STRONG
    assert burn((280, 0)).not_run


@pytest.mark.parametrize("seed", range(200))
def test_a_gpu_that_keeps_working_is_never_called_hung(seed):
    """However slow it is, however late it starts, and however few batches fit into the run."""
    chance = random.Random(seed)
    pace, late = chance.uniform(1, 45), chance.uniform(0, 8)
    slower, step = chance.choice([1, 1.02, 1.5, 2]), chance.choice([1, 5, 10, 100])
    counts = [
        (280 * int(percent / pace), 280 * int(max(percent - late, 0) / (pace * slower)))
        for percent in range(step, 101, step)
    ]
    assert not burn(*counts, speeds=(17000, int(17000 / slower))).faults


@pytest.mark.parametrize(
    "cause",
    [
        "CUDA driver version is insufficient for CUDA runtime version",
        "no kernel image is available for execution on the device",
        "the provided PTX was compiled with an unsupported toolchain.",
        "forward compatibility was attempted on non supported HW",
        "invalid device function",
        "out of memory",
        "CUDA-capable device(s) is/are busy or unavailable",
        "uncorrectable ECC error encountered",
        "uncorrectable NVLink error detected during the execution",
    ],
)
@pytest.mark.parametrize(
    ("test", "line"),
    [
        ("nccl", "g1: Test CUDA failure common.cu:900 '{}'"),
        ("nccl", "g1: Test NCCL failure common.cu:9 'unhandled cuda error / Cuda failure '{}''"),
        ("copy", "[cudaErrorSomething] {} in expression cudaSetDevice(0) in main() : a.cpp:1"),
        ("burn", "Couldn't init a GPU test: Error in load module (gpu_burn-drv.cpp:240): {}"),
    ],
)
def test_a_wrong_build_is_no_fault_of_the_node(test, line, cause):
    assert outputs.tests_in(line.format(cause)) == [test]
    result = jobs.result_of(test, "program", Job(1, STARTED + line.format(cause), ""), 1)
    found = verdicts.of_nodes(test, {"g1": result, "g2": result}, verdicts.Bar({}, 10, None))
    assert {f.code for f in found} == {"deep-failed" if "uncorr" in cause else "deep-not-run"}


@pytest.mark.parametrize(
    ("error", "alone", "with_all", "beside_a_pass"),
    [
        ("unhandled system error", "deep-not-run", "deep-not-run", "deep-failed"),
        ("unspecified launch failure", "deep-failed", "deep-not-run", "deep-failed"),
    ],
)
def test_a_doubtful_failure_is_weighed_against_the_other_nodes(
    error, alone, with_all, beside_a_pass
):
    failed = outputs.nccl(f"g1: Test NCCL failure common.cu:9 '{error}'")

    def code(*others):
        results = {"g1": failed, **{f"n{n}": one for n, one in enumerate(others)}}
        return next(verdicts.of_nodes("nccl", results, verdicts.Bar({}, 10, 1))).code

    assert (code(), code(failed), code(speed(9))) == (alone, with_all, beside_a_pass)


def test_dcgms_status_is_not_the_whole_verdict():
    def of(status, number, severity):
        note = {"error_id": number, "error_severity": severity, "warning": "said"}
        result = {"entity_id": 1, "status": status, "warnings": [note]}
        return dcgm("DCGM Diagnostic", ("memory", {"entity_id": 0, "status": "Pass"}, result))

    assert of("Warn", 118, 2).faults  # past the limit for SRAM errors
    assert of("Pass", 56, 4).not_run and of("Fail", 22, 4).not_run
    hot = of("Fail", 42, 1)
    assert hot.slow and not hot.faults
    failed = {"name": "memory", "results": [{"entity_id": 0, "status": "Fail"}]}
    tests = [{"name": "eud", "test_summary": {"status": "Skip"}}, failed]
    report = {"DCGM Diagnostic": {"test_categories": [{"tests": tests}]}}
    assert dcgm_report.read("{ started }\n" + json.dumps(report)).faults == ["memory on GPU 0"]


@pytest.mark.parametrize(
    ("test", "name"),
    [("nccl", "nccl_allreduce.log"), ("copy", "nvbandwidth.log"), ("burn", "gpu_burn.log")],
)
def test_output_that_is_cut_off_anywhere_is_no_pass_and_no_fault(test, name, corpus):
    text = real(corpus, name)
    last = {"nccl": "OK\n# Avg", "copy": "NOTE: Th", "burn": "GPU 7: OK"}[test]
    assert outputs.tests_in(text) == [test] and outputs.read(test, text).has_passed
    for end in range(0, text.rindex(last), len(text) // 150):
        result = outputs.read(test, text[:end])
        assert result.not_run and not result.faults, end


def test_a_refusal_that_would_come_again_is_not_a_busy_node():
    said = (
        "srun: error: Unable to allocate resources: Requested node configuration is not available"
    )
    assert "configuration" in jobs.result_of("burn", "gpu_burn", Job(1, "", said), 1).not_run


@pytest.mark.parametrize(
    ("change", "unasked", "asked"),
    [
        ("{}", ["deep-failed"], ["deep-failed"]),
        ("health: {drain_for: all}", ["deep-failed"], ["deep-failed", "deep-slow"]),
        ("health: {report_only: deep-failed}", [], []),
        ("slurm: {health_check: report}", [], []),
        ("{slurm: {health_check: report}, health: {drain_for: deep-failed}}", [], ["deep-failed"]),
    ],
)
def test_a_failed_test_drains_unless_the_model_says_otherwise(change, unasked, asked, tmp_path):
    cluster = open_site(write_model(tmp_path, change)).cluster
    assert (drained_codes(cluster, False), drained_codes(cluster, True)) == (unasked, asked)


def test_which_test_a_drained_node_has_to_pass_again(tmp_path):
    site = open_site(write_model(tmp_path, 'nodes: {gpu: {hosts: "g[1-4]"}}'))
    reasons = {
        "g1": "clustergen deep: deep-failed: burn: GPU 1 died",
        "g2": "clustergen deep: deep-slow: burn: speed is 1",
        "g3": "clustergen deep: deep-failed: nccl_pairs: with g4 and again with g2: hung",
        "g4": "mine",
    }
    assert failed_tests(site, reasons) == {"g1": "burn"}
