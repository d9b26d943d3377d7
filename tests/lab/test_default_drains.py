"""With no option set, each fault of `lab break` drains its node or not, as docs/findings.md says."""

import json

import pytest

from clustergen.host.spec.finding_codes import CODES, DEFAULT_DRAINS
from clustergen.lab.host.machine import ALL_FAULTS, MIG_FAULTS
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow

# The tests run the health check themselves.
CHANGE = """
nodes:
  gpu:
    hosts: g[1-3]
    nvswitch: true
    infiniband: {ports: 2, rate: 400}
    gpudirect: true
    mounts: /scratch
    free_disk: {/scratch: 1G}
  mixed:
    hosts: m1
    sockets: 2
    cores_per_socket: 8
    memory: 64G
    gpus: [{type: t4, socket: 0}, {type: l4, socket: 0}, {type: l4, socket: 1}]
    links: [[-1, 0, 0], [0, -1, 2], [0, 2, -1]]
  split: {hosts: s1, sockets: 2, cores_per_socket: 8, memory: 64G, gpus: [{type: a100, mig: {3g.40gb: 2}}]}
gpu_types: {l4: {product: L4, memory: 24G}}
partitions: {main: {nodes: ALL}}
accounts: {a: {users: [user1]}}
mounts: {/data: {source: /srv/data, type: none, options: [bind]}}
mpi: true
slurm: {conf: {HealthCheckInterval: 30000}}
"""
NODE_AND_GPU = {
    "gpu-wrong-minor": ("m1", 0),
    "gpu-wrong-socket": ("m1", 1),
    "gpu-wrong-links": ("m1", 1),
    "gpu-wrong-memory": ("m1", 1),
    **dict.fromkeys((*MIG_FAULTS, "gpu-affinity-partial"), ("s1", 0)),
}
# The health check of one node cannot see these: they need a deep test, an option or other nodes.
# A lab's machine may also be a virtual one, where ACS is not checked.
UNSEEN = ("deep-", "gpu-stray-process", "driver-skew", "cabling-differs", "acs-on")
# Fails unless it has every core, starts MPI as nccl-tests does, and runs the lab's stand-in.
WITH_MPI = """
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <unistd.h>
int main(int count, char **words) {
    cpu_set_t own, all;
    sched_getaffinity(0, sizeof own, &own);
    sched_getaffinity(1, sizeof all, &all);
    if (!CPU_EQUAL(&own, &all)) return 1;
    MPI_Init(&count, &words);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return execv("/usr/local/bin/all_reduce_perf", words);
}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), CHANGE)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        assert lab.apply().findings == []
        lab.jobs = [lab.start("user1", f"-w {node} --gres=gpu:1") for node in ("g1", "m1", "s1")]
        yield lab


def health_check(lab, node):
    command = f"env -i SLURMD_NODENAME={node} /usr/local/sbin/clustergen-health"
    return "\n".join(json.loads(lab.sh(command, node))["log"])


def resume(lab, node, *options, expect=0):
    return cli("resume", node, "--cluster", lab.folder, "--json", *options, expect=expect)


def assert_in_service_with_its_jobs(lab, node):
    assert lab.node(node, "%E") == "none"
    assert [lab.job(job) for job in lab.jobs] == ["RUNNING"] * 3


@pytest.mark.parametrize("fault", [one for one in ALL_FAULTS if not one.startswith("deep-")])
def test_a_fault_drains_as_the_table_says_and_ends_no_job(fault, lab):
    node, gpu = NODE_AND_GPU.get(fault, ("g1", 1))
    code = max((code for code in CODES if fault.startswith(code)), key=len)
    health_check(lab, node)
    with lab.broken(node, fault, gpu):
        log = health_check(lab, node)
        log += health_check(lab, node) if code == "nvml-timeout" else ""
        assert f"[{code}]" in log or fault.startswith(UNSEEN), log
        drains = code in DEFAULT_DRAINS and not fault.startswith(UNSEEN)
        # A node that has just been resumed has a star until it next answers.
        assert lab.node(node).rstrip("*") == ("draining" if drains else "mixed"), log
    if fault in MIG_FAULTS:
        lab.sh("systemctl restart slurmd", node)
    health_check(lab, node)
    if fault == "xid-fatal-nvswitch":  # which no reset of a GPU clears
        resume(lab, node, "--forget-faults")
    assert_in_service_with_its_jobs(lab, node)
    lab.sh(
        'sed -i \'s/"outages": [^]]*]/"outages": []/\' /run/clustergen-health-history.json', node
    )


def test_a_gpu_that_is_lost_a_third_time_stays_out(lab):
    for _ in range(3):
        with lab.broken("g1", "gpu-lost", 2):
            health_check(lab, "g1")
        health_check(lab, "g1")
    assert "gpu-recurring" in lab.node("g1", "%E")
    resume(lab, "g1", "--forget-faults")
    assert_in_service_with_its_jobs(lab, "g1")


def test_a_shared_mount_that_is_lost_drains(lab):
    with lab.meddled("g1", "systemctl stop data.mount", "systemctl start data.mount"):
        health_check(lab, "g1")
        assert "mount-missing" in lab.node("g1", "%E")
        assert lab.clustergen("validate", expect=1).only("mount-missing")["nodes"] == ["g1"]
    health_check(lab, "g1")
    assert_in_service_with_its_jobs(lab, "g1")


def test_a_task_is_bound_to_its_own_core(lab):
    shown = "sh -c 'echo $SLURM_CPU_BIND_LIST $(nproc)'"
    mask, real_cores = lab.output("user1", f"srun -w g2 -c2 {shown}").split()
    assert (int(mask, 16).bit_count(), real_cores) == (2, "1")


def deep(lab, expect):
    return lab.clustergen("validate", "--deep", "--nodes", "g[2-3]", expect=expect)


def test_the_deep_tests_have_every_core_and_run_under_open_mpi(lab):
    lab.sh(f"cd /home; cat > mpi.c <<'END'\n{WITH_MPI}\nEND\nmpicc mpi.c -o all_reduce_perf")
    programs = dict.fromkeys(("nccl", "nccl_pairs"), "/home/all_reduce_perf")
    with lab.changed({"health": {"deep": {"programs": programs}}}):
        outcome = deep(lab, expect=0)
    assert [one["test"] for one in outcome.json["tests"]].count("nccl") == 2
    assert "nccl_pairs" in [one["test"] for one in outcome.json["tests"]]
    steps = "sacct -nP --name clustergen-deep -o JobID,NNodes,AllocCPUS | grep '[.]0|'"
    eventually(lambda: len(lab.sh(steps).split()) == 9)
    assert {row.partition("|")[2] for row in lab.sh(steps).split()} == {"1|32", "2|64"}


@pytest.mark.parametrize("fault", ["deep-slow", "deep-slow-network", "deep-not-run"])
def test_a_slow_node_or_a_wrong_build_drains_nothing(fault, lab):
    with lab.broken("g2", fault), lab.changed("nodes: {gpu: {floors: {nccl_pairs: 150}}}"):
        codes = deep(lab, expect=1).codes
    assert codes <= {"deep-slow", "deep-pair-slow", "deep-not-run", "not-judged"}
    assert_in_service_with_its_jobs(lab, "g2")


@pytest.mark.parametrize("fault", ["deep-failed", "deep-failed-hang"])
def test_a_node_that_fails_a_deep_test_returns_only_when_it_passes(fault, lab):
    with lab.broken("g2", fault):
        assert deep(lab, expect=1).only("node-drained")["nodes"] == ["g2"]
        health_check(lab, "g2")
        assert resume(lab, "g2", expect=1).codes == {"deep-failed", "not-resumed"}
    assert resume(lab, "g2").json["nodes"] == ["g2"]
    assert_in_service_with_its_jobs(lab, "g2")
