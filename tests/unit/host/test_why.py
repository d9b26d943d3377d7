"""What the real daemons of tests/differential/test_why.py cannot show on their one node."""

import pytest

from clustergen.findings import BadUsage
from clustergen.host.slurm.assoc_cache import Cache
from clustergen.host.why import output
from clustergen.host.why.answer import answer
from clustergen.host.why.facts import Facts, Job, gres_in, records_in

NODE = (
    "NodeName={} CPUAlloc=0 CPUEfctv=32 AvailableFeatures={} Gres=gpu:a100:4(S:0-1) GresUsed=gpu:a100:{}(IDX:0) "
    "RealMemory=64000 AllocMem=0 State={} Reason=\x1b[2J a fan [root@1800000000]\n"
)
PARTITION = "PartitionName={} QoS=N/A MaxNodes={} MaxTime=UNLIMITED MinNodes=0 Nodes={} PriorityTier=1 State=UP\n"


def job(id, gpus=4, count=1, **fields):
    usual = dict.fromkeys(Job._fields, "") | {"user": "ann", "partition": "main", "priority": "5"}
    usual |= {"id": id, "number": id.partition("_")[0], "state": "PENDING", "reason": "Resources"}
    usual |= {
        "resources": f"cpu={count},node={count},gres/gpu={gpus * count}",
        "time_limit": "1:00:00",
    }
    return Job(**usual | {"is_exclusive": False} | fields)


RUNNING = [
    job(str(n), gpus, state="RUNNING", nodes=node, end=str(n * 1000))
    for n, (gpus, node) in enumerate([(1, "g1"), (4, "g2"), (3, "g1")], 1)
]


def asked(waiting, subject="9"):
    rows = [("g1", "old", 4, "MIXED"), ("g2", "old", 4, "MIXED"), ("g3", "new", 0, "IDLE+DRAIN")]
    nodes = records_in("".join(NODE.format(*row) for row in rows), "NodeName")
    text = PARTITION.format("main", "UNLIMITED", "g[1-3]") + PARTITION.format("one", 1, "g[1-2]")
    partitions = records_in(text, "PartitionName")
    facts = Facts(0, [waiting], RUNNING, Cache(""), {}, {}, nodes, partitions, {}, {})
    return answer(subject, facts, lambda account, user: ())


@pytest.mark.parametrize(
    ("waiting", "code", "never", "waits_for"),
    [
        (job("9", 1), "resources-in-use", False, ["1"]),
        (job("9"), "resources-in-use", False, ["2"]),
        (job("9", required="g1"), "resources-in-use", False, ["1", "3"]),
        (job("9", excluded="g2"), "resources-in-use", False, ["1", "3"]),
        (job("9", count=2), "resources-in-use", False, ["1", "2", "3"]),
        (job("9", count=3), "nodes-out", False, []),
        (job("9", features="new"), "nodes-out", False, []),
        (job("9", features="new|old"), "resources-in-use", False, ["2"]),
        (job("9", features="new&old"), "no-such-nodes", True, []),
        (job("9", per_node="gres/gpu:h100:1"), "no-such-nodes", True, []),
        (job("9", count=2, partition="one"), "partition-nodes", True, []),
        (job("9", count=2, partition="one,main"), "resources-in-use", False, ["1", "2", "3"]),
        (job("9", 0, reason="BurstBufferStageIn"), "other", False, []),
    ],
)
def test_the_cause_and_the_jobs_that_have_to_end(waiting, code, never, waits_for):
    (explained,) = asked(waiting).jobs
    assert [(c.code, c.never, list(c.waits_for)) for c in explained.causes] == [
        (code, never, waits_for)
    ]


def test_a_task_of_an_array_is_found_among_the_pending_ones():
    array = job("9_[1-7:3,20%2]")
    assert [asked(array, subject).jobs[0].job for subject in ("9", "9_4", "9_20")] == [array] * 3
    for subject in ("9_2", "99", "bob"):
        with pytest.raises(BadUsage):
            asked(array, subject)


def test_a_nodes_reason_cannot_steer_the_terminal():
    text = output.as_text(asked(job("9", count=3)), lambda limit: None)
    assert "g3 is out of service: ?[2J a fan." in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gres:gpu:2", {"gres/gpu": 2}),
        ("gres/gpu", {"gres/gpu": 1}),
        ("gres/gpu:1g.10gb=3", {"gres/gpu": 3, "gres/gpu:1g.10gb": 3}),
        ("gpu:(null):2(IDX:0,3),mps:1K", {"gres/gpu": 2, "gres/mps": 1024}),
        ("N/A", {}),
    ],
)
def test_each_releases_spelling_of_gres(text, expected):
    assert gres_in(text) == expected
