"""The decisions of the code that runs on hosts, as data in and data out."""

import ast
import os

import pytest

from clustergen import catalog, host_bundle, hostlist
from clustergen.host.agents import sampler, summary_queue
from clustergen.host.agents.health import decide
from clustergen.host.core import programs
from clustergen.host.hardware.nvidia import nvml_calls
from clustergen.host.slurm import allocations
from clustergen.host.slurm.scontrol import parse_nodes
from clustergen.host.spec import settings
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.job_summary import Summary
from clustergen.host.spec.node_spec import HEALTH_REASON, is_memory, is_product
from clustergen.host.spec.slurm_state import NodeView
from clustergen.host.system import apt, files, hosts_file
from tests.support.sites import ROOT


@pytest.mark.parametrize(
    ("product", "name", "matches"),
    [
        ("rtx3090", "NVIDIA GeForce RTX 3090", True),
        ("A100 80GB", "NVIDIA A100-SXM4-80GB", True),
        ("a10", "NVIDIA A100-SXM4-80GB", False),
        ("l4", "NVIDIA L40S", False),
        ("h200", "NVIDIA GH200 480GB", False),
    ],
)
def test_a_product_matches_by_whole_words(product, name, matches):
    assert is_product(product, name) == matches


def test_memory_matches_the_size_on_the_box():
    assert is_memory(48 * 1024, 46080) and not is_memory(80 * 1024, 40960)


def test_the_catalog_agrees_with_public_captures(corpus):
    rows = (line.split("\t") for line in (corpus / "gpu-names.txt").read_text().splitlines()[1:])
    sizes = {name: size.split(",") for name, size, *_ in rows if size != "unknown"}
    known = [model for model in catalog.MODELS if model.nvml_name in sizes]
    assert len(known) > 25
    assert [m.nvml_name for m in known if str(m.memory) not in sizes[m.nvml_name]] == []


def test_an_old_binding_that_returns_bytes():
    assert nvml_calls.text(b"NVIDIA L4") == "NVIDIA L4"


OURS = f"{HEALTH_REASON}gpu-lost: it"


@pytest.mark.parametrize(
    ("codes", "state", "reason", "timed_out_before", "action"),
    [
        (["gpu-lost"], "IDLE", "", False, "drain"),
        (["gpu-lost"], "IDLE+DRAIN", OURS, False, None),
        (["gpu-lost"], "IDLE+DRAIN", "an admin's", False, None),
        (["gpu-lost"], "DOWN", "Not responding", False, "drain"),
        (["pcie-narrow", "driver-skew", "gpu-wrong-socket"], "IDLE", "", False, None),
        (["nvml-timeout"], "IDLE", "", False, None),
        (["nvml-timeout"], "IDLE", "", True, "drain"),
        (["nvml-timeout"], "IDLE+DRAIN", OURS, False, None),
        (["pcie-narrow"], "MIXED+DRAIN", OURS, False, "undrain"),
        ([], "IDLE+DRAIN", "an admin's", False, None),
    ],
)
def test_the_health_checks_decision(codes, state, reason, timed_out_before, action):
    findings = [found(code, "it") for code in codes]
    decision = decide(findings, NodeView(state, reason, 1, 1, ""), timed_out_before)
    assert (decision and decision.state) == action


@pytest.mark.parametrize(("state", "reason"), [("IDLE", ""), ("IDLE+DRAIN", "fan")])
def test_a_node_in_service_has_no_reason(state, reason):
    assert (
        parse_nodes(f"NodeName=g1\n   State={state}\n   Reason=fan [root@now]\n")["g1"].reason
        == reason
    )


def test_the_hosts_file_keeps_what_is_not_ours():
    before = "127.0.0.1 localhost\n127.0.1.1 g1.example g1\n192.0.2.9 nas\n"
    after = hosts_file.updated(before, "192.0.2.1 g1\n", "g1")
    assert [line for line in after.splitlines() if line[0] != "#"] == [
        "192.0.2.1 g1",
        "127.0.0.1 localhost",
        "192.0.2.9 nas",
    ]
    assert hosts_file.updated(after, "192.0.2.1 g1\n", "g1") == after
    assert hosts_file.updated(before, "", "g1") == before


def test_components_are_added_to_one_apt_entry():
    lines = "# a\ndeb [signed-by=/k] http://m.example/d stable main contrib # why\ndeb http://x.example/ y main\n"
    assert apt.with_components(lines, 2, False, ["contrib", "non-free"]) == lines.replace(
        "contrib", "contrib non-free"
    )
    stanzas = (
        "# a\n\nTypes: deb\nComponents: main\n\n\nTypes: deb\nComponents: main\nSigned-By: /k\n"
    )
    assert apt.with_components(stanzas, 2, True, ["contrib"]) == stanzas.replace(
        "main\nS", "main contrib\nS"
    )


@pytest.mark.parametrize(
    ("names", "folded"),
    [
        ("g007 g008", "g[007-008]"),
        ("g1 g01 g002", "g[1,01,002]"),
        ("g09 g10", "g[09-10]"),
        ("n1a n2a", "n1a,n2a"),
        ("g2 g1", "g[2,1]"),
    ],
)
def test_folding_keeps_padding_and_order(names, folded):
    assert hostlist.fold(names.split()) == folded
    assert hostlist.expand(folded) == names.split()


def test_the_bundles_syntax_is_that_of_python_3_9():
    modules = {str(path): path.read_bytes() for path in ROOT.glob("plugins/module*/*.py")}
    code = {name: text for name, text in host_bundle.sources().items() if name.endswith(".py")}
    assert code and modules
    for name, text in (code | modules).items():
        ast.parse(text, name, feature_version=(3, 9))


def test_a_folder_and_its_new_parents_are_open_whatever_the_umask(tmp_path):
    folder, umask = tmp_path / "spool/slurmd", os.umask(0o077)
    try:
        files.make_folder(folder)
    finally:
        os.umask(umask)
    modes = [path.stat().st_mode & 0o777 for path in (folder, folder.parent, tmp_path)]
    assert modes == [0o755, 0o755, 0o700]


LOW = "gres/gpu count reported lower than configured (2 < 3)"


@pytest.mark.parametrize(
    ("codes", "state", "reason", "we_drained", "action"),
    [
        ([], "IDLE+DRAIN", LOW, True, "undrain"),
        (
            [],
            "IDLE+DRAIN",
            "Low RealMemory (reported:1 < 100.00% of configured:2)",
            True,
            "undrain",
        ),
        ([], "IDLE+DRAIN", "Low socket*core*thread count, Low CPUs", True, "undrain"),
        ([], "IDLE+DRAIN", LOW, False, None),
        ([], "IDLE+DRAIN", "Low CPUs, ticket 12", True, None),
        ([], "IDLE+DRAIN+INVALID_REG", LOW, True, None),
        ([], "IDLE+DRAIN+INVALID_REG", OURS, True, None),
        (["gpu-lost"], "IDLE+DRAIN+INVALID_REG", LOW, True, None),
        (["gpu-lost"], "IDLE+DRAIN", LOW, True, "drain"),
    ],
)
def test_a_drain_stays_ours_when_slurm_replaces_its_reason(
    codes, state, reason, we_drained, action
):
    findings = [found(code, "it") for code in codes]
    decision = decide(findings, NodeView(state, reason, 1, 1, ""), False, we_drained)
    assert (decision and decision.state) == action


def test_slurms_commands_get_no_variable_but_the_way_to_the_cluster(monkeypatch):
    kept = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURMD_NODENAME"}
    dropped = "SQUEUE_USERS SINFO_PARTITION SACCT_FORMAT SCONTROL_FEDERATION SBATCH_ACCOUNT SLURM_TIME_FORMAT SLURM_CLUSTERS SLURM_JOB_ID SLURM_JWT"
    for name in (*kept, *dropped.split()):
        monkeypatch.setenv(name, "set-here")
    lines = programs.output("env").splitlines()
    assert {line.partition("=")[0] for line in lines if line.endswith("=set-here")} == kept


@pytest.mark.parametrize(
    ("said", "job"),
    [
        ("Slurm JobId=21 ends at Sat Dec 26 10:37:11 2026\n", "21"),
        ("Slurm JobId=21.batch ends at Sat Dec 26 10:37:11 2026\n", "21"),  # 26.05
        ("", None),
    ],
)
def test_a_process_is_traced_to_its_job(said, job, monkeypatch):
    monkeypatch.setattr(allocations, "read_file", lambda path: "0::/sEFXMARVC78000/step_batch")
    monkeypatch.setattr(allocations, "run", lambda *_, timeout: programs.Result(0, said, ""))
    assert allocations.job_of(1) == job


def test_the_sampler_keeps_a_summary_until_the_disk_takes_it(tmp_path, monkeypatch):
    def full(*ignored):
        raise OSError(28, "No space left on device")

    def started():
        return sampler.Sampler("g1", allocations.Layout([], {}), {})

    monkeypatch.setattr(sampler, "_RUNNING", tmp_path / "running.json")
    monkeypatch.setattr(settings, "read", lambda: settings.Settings(spool_dir=str(tmp_path)))
    monkeypatch.setattr(summary_queue, "post", full)
    (tmp_path / "running.json").write_text('{"time": 1, "jo')
    first, posted = started(), []
    job = allocations.Allocation("7", "ann", "a", 1, 0, 1, None, [(allocations.Device(0), 1)])
    first.tallies["7"] = sampler.Tally(job, Summary(1, 1), 0)
    first.follow_jobs()
    first.sample()
    assert sampler.running_jobs()[1] == {}
    monkeypatch.setattr(summary_queue, "post", lambda job, summary: posted.append(job.job))
    second = started()
    second.follow_jobs()
    second.follow_jobs()
    assert posted == ["7"]
