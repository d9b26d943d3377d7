"""`status` from what scontrol prints, and the order of a rolling reboot."""

import random

import pytest

from clustergen.host.slurm.node_states import parse
from clustergen.host.spec.cluster_status import ClusterStatus
from clustergen.host.spec.slurm_state import Job
from clustergen.model.loader import open_site
from clustergen.operations.rolling_reboot import next_nodes
from clustergen.reports.status import summarise
from clustergen.reports.status_text import as_text
from tests.support.sites import write_model

HEALTH = "clustergen health: xid-fatal: /dev/nvidia{} had Xid 119"


def node(name, state="IDLE", reason=None, gres="gpu:a100:4(S:0-1)", used="gpu:a100:0(IDX:N/A)"):
    why = f"   Reason={reason} [root@2026-03-02T04:05:06]\n" if reason else ""
    return f"NodeName={name} Arch=x86_64\n   Gres={gres}\n   GresUsed={used}\n   State={state} Weight=1\n{why}\n"


def job(number, nodes, ends=""):
    return Job(number, "ann", "RUNNING", ["main"], nodes, "", "", ends=ends)


def status(tmp_path, change, nodes, jobs=(), answering=(True,), chosen=None):
    seen = ClusterStatus(parse("".join(nodes)), answering, jobs, 3)
    return summarise(open_site(write_model(tmp_path, change)), seen, chosen)


def test_a_morning_with_a_little_of_everything(tmp_path):
    change = """
    nodes: {gpu: {hosts: "g[1-7]"}}
    controllers: head,spare
    slurm: {state_dir: /srv/state}
    exceptions: {g2: {reason: RMA 7, dead_gpus: "0000:1a:00.0", until: 2020-01-01}}
    """
    nodes = [
        node("g1", "MIXED", used="gpu:a100:3(IDX:0-2)"),
        node("g2", gres="gpu:a100:3"),
        node("g3", "MIXED+DRAIN", HEALTH.format(1), used="gpu:a100:1(IDX:1)"),
        node("g4", "DOWN+NOT_RESPONDING", "Not responding"),
        node("g5", "IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING"),
        node(
            "g6",
            "MIXED",
            gres="gpu:a100:4,shard:16",
            used="gpu:a100:0(IDX:N/A),shard:3(0/4,3/4,0/4,0/4)",
        ),
    ]
    jobs = [job("7", "g[1,3]", "2026-03-03T00:00:00"), job("8", "g6")]
    summary = status(tmp_path, change, nodes, jobs, (False, True))
    assert summary.gpus == [("a100", 1 + 3 + 4 + 3, 3 + 1 + 1, 1 + 3 + 4 + 4)]
    assert summary.nodes == {"busy": 2, "idle": 1, "powered down": 1, "out": 3}
    text = as_text(summary, whole=False)
    for words in (
        "in charge is spare; head does not answer",
        "g3 draining since 2026-03-02 04:05",
        "jobs: 7 (ann, ends by 2026-03-03T00:00:00)",
        "nvidia-smi -r",
        "g4 not responding",
        "g7 unknown",
        "Exception for g2: GPU 0000:1a:00.0 left out (RMA 7; ended on 2020-01-01)",
    ):
        assert words in text, text
    assert next(summary.findings("head")).code == "backup-in-control"


@pytest.mark.parametrize(
    ("gres", "used", "row"),
    [
        ("gpu:2", "gpu:(null):1(IDX:0)", ("gpu", 1, 1, 0)),
        ("gpu:1g.10gb:7", "gpu:1g.10gb:2(IDX:0-1)", ("1g.10gb", 5, 2, 0)),
        ("gpu:3090:2", "gpu:3090:0(IDX:N/A),mps:50(IDX:1)", ("3090", 1, 1, 0)),
    ],
)
def test_untyped_split_and_shared_gpus(gres, used, row, tmp_path):
    assert status(tmp_path, "{}", [node("g1", "MIXED", None, gres, used)], chosen={"g1"}).gpus == [
        row
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_thousand_nodes_fit_a_screen_and_none_that_is_out_goes_unmentioned(seed, tmp_path):
    chance, nodes = random.Random(seed), []
    for number in range(1, 1001):
        reason = chance.choice(
            [HEALTH.format(number % 8), f"ticket {number} " * 20, *[None] * 4**seed]
        )
        gres = f"gpu:type{number % 9}:8"
        nodes.append(node(f"g{number}", "IDLE+DRAIN" if reason else "IDLE", reason, gres))
    exceptions = {f"g{n}": {"reason": "old", "waive": "pcie-narrow"} for n in range(1, 99, 2)}
    summary = status(
        tmp_path, {"nodes": {"gpu": {"hosts": "g[1-1000]"}}, "exceptions": exceptions}, nodes
    )
    lines = as_text(summary, whole=False).splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 100
    assert f"{len(summary.out)} out" in lines[1] and "Exceptions: 49" in lines[-1]
    assert sum(sum(row[1:]) for row in summary.gpus) == 8000
    whole = as_text(summary, whole=True)
    assert all(f"ticket {one.node[1:]} " in whole for one in summary.out if "ticket" in one.reason)


def test_idle_nodes_reboot_first_and_then_those_that_empty_soonest():
    jobs = [job("1", "g1"), job("2", "g[2-3]", "2026-01-02"), job("3", "g2", "2026-01-05")]
    seen = ClusterStatus({}, [], jobs, 0)
    assert next_nodes(["g1", "g2", "g3", "g4"], seen, 3) == ["g4", "g3", "g2"]


@pytest.mark.parametrize(
    "words",
    [
        ["drain", "g1"],
        ["drain", "g1", "--reason", " "],
        ["drain", "g1", "--reason", "a\nb"],
        ["drain", "g1", "--reason", "clustergen health: mine"],
        ["drain", "head", "--reason", "fan"],
        ["resume", "g9"],
        ["reboot", "g[1-"],
        ["reboot", "g1", "--deadline", "5"],
    ],
    ids=" ".join,
)
def test_wrong_usage_is_refused_before_any_host_is_asked(words, cli, tmp_path):
    # Were a host to be asked all the same, this missing file would stop it with another status.
    write_model(tmp_path, "ssh: {config: absent}")
    cli(*words, cwd=tmp_path, expect=2)
