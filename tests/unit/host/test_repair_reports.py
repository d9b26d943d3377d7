"""What a node reports, how that travels, and what stays out of it."""

import pytest

from clustergen.host.agents import snapshot
from clustergen.host.hardware import kernel_log
from clustergen.host.repair import bug_report, remedies
from clustergen.host.slurm import mailbox, scontrol
from clustergen.host.spec.deep_plan import PROGRAMS, DeepPlan
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import LOST, Gpu
from clustergen.host.spec.history import Xid
from clustergen.host.spec.node_reports import Fault, PhysicalCard, Remedy, Report, Verdict
from clustergen.host.spec.node_spec import Card, NodeSpec
from tests.support.sites import write_model

PCI = "0000:17:00.0"
GPU = Gpu(0, PCI, 0, "GPU-1", "A100", serial="0000000000000", part_number="N/A", vbios="96")
LINE = "_" * 44 + "\n"


@pytest.mark.parametrize(
    ("code", "gpu", "remedy"),
    [
        ("ecc-errors", GPU, "reset"),
        ("ecc-errors", GPU._replace(vendor="amd"), "reboot"),
        ("gpu-needs-reset", GPU._replace(recovery="reboot"), "reboot"),
        ("xid-fatal", GPU._replace(errors={"name": LOST}), "reboot"),
        ("xid-fatal", None, "reboot"),
        ("uvm-missing", None, "with others"),
        ("remap-failed", GPU, "person"),
        ("gpu-recurring", GPU, "person"),
    ],
)
def test_the_remedy_depends_on_the_fault_and_on_the_card(code, gpu, remedy):
    assert snapshot.remedy_for(code, gpu) == remedy


def test_a_report_has_the_faults_that_drain_and_no_programs_name():
    xid = Xid("Xid", 48, PCI, "fatal", "process 7 my (secret)")
    findings = [
        found("xid-fatal", f"it had Xid 48 (an ECC error, {xid.detail})", "/dev/nvidia0"),
        found("gpu-stray-process", "process 7 of ann holds it", "/dev/nvidia0"),
        found("disk-full", "/tmp is full"),
        found("gpu-hot", "it is hot", "/dev/nvidia0"),
        found("nvml-unreadable", "no permission"),
    ]
    assert snapshot.report_of(
        findings, [GPU], [xid], NodeSpec(report_only=("disk-full",))
    ) == Report(
        [PhysicalCard(PCI, "GPU-1", vbios="96", name="A100")],
        [
            Fault("xid-fatal", "it had Xid 48 (an ECC error)", PCI, Remedy.RESET),
            Fault("gpu-stray-process", "a process on a GPU belongs to no job", PCI),
        ],
        "nvml-unreadable",
    )


@pytest.mark.parametrize("comment", ["", "rack=4 State=x", '"two\nlines"'])
def test_a_report_travels_behind_an_admins_comment(monkeypatch, comment):
    said = []
    monkeypatch.setattr(mailbox, "run", lambda *words, timeout: said.append(words[-1]))
    report = Report([PhysicalCard(PCI)], [Fault("gpu-lost", "é")], "", Verdict(1), ["NVRM: x"])
    mailbox.post("g1", mailbox.Mailbox(comment), report)
    shown = (
        f"NodeName=g1 A=b\n   State=IDLE x=y\n   C{said[0][1:]}\n   Extra=z\n\nNodeName=g2 A=b\n"
    )
    boxes = mailbox.parse(shown)
    assert (boxes["g1"].comment, boxes["g1"].report, boxes["g2"]) == (
        comment,
        report,
        mailbox.Mailbox(),
    )
    assert scontrol.parse_nodes(shown)["g1"].state == "IDLE"
    assert boxes["g1"]._replace(packed=boxes["g1"].packed[:-9]).report is None


def test_only_the_drivers_lines_of_a_log_are_kept_and_without_programs():
    log = (
        "3,1,1500000,-;NVRM: Xid (PCI:0000:17:00): 31, pid=7, name=ann, thesis, Ch 00000008\n"
        "[  2.5] NVRM: API mismatch: the client 'ann's' (pid 7) has the version 1\n"
        "[  2.6] thesis[7]: segfault in NVRM: secret\n"
        "[  2.7] nfs: server homes.example not responding\n"
    )
    assert kernel_log.drivers_lines(log) == [
        "[1.500000] NVRM: Xid (PCI:0000:17:00): 31, Ch 00000008",
        "[  2.5] NVRM: API mismatch: the client has the version 1",
    ]


def test_a_bug_report_keeps_only_the_sections_that_are_about_the_hardware():
    sections = [
        "\n*** /proc/cmdline\npassword=secret\n",
        "\n*** /home/secret/.nvidia-settings-rc\nx\n",
        "\n*** /proc/driver/nvidia/version\nNVRM version: 550\n",
        "\ndmesg:\n[1.0] audit: secret\n[2.0] NVRM: Xid (PCI:0000:17:00): 79, pid=1, name=secret, off\n",
        "\n/usr/bin/nvidia-smi --query\nGPU 1\n    Processes\n        Name : secret\n    Serial : 5\n",
        "\nnvidia-smi\n| 0 A100 |\n| Processes: |\n|=====|\n| 0 7 secret |\n+-----+\n",
        "\na section of a later release\nsecret\n",
    ]
    kept = bug_report.filtered(LINE + LINE.join(sections))
    assert "secret" not in kept
    assert all(text in kept for text in ("version: 550", "79, off", "Serial : 5", "0 A100"))


@pytest.mark.parametrize(
    ("node", "tests", "chosen"),
    [
        (NodeSpec((Card(0), Card(1))), PROGRAMS, "burn"),
        (NodeSpec((Card(0),)), ["nccl", "copy"], "copy"),
        (NodeSpec((Card(0), Card(1)), vendor="amd"), PROGRAMS, "nccl"),
        (NodeSpec((Card(0, mig=("1g.5gb",)),)), PROGRAMS, ""),
        (NodeSpec((Card(0),), dead_gpus=(PCI,)), PROGRAMS, ""),
        (NodeSpec((Card(0),)), [], ""),
    ],
)
def test_the_short_test_is_the_first_that_suits_and_is_installed(node, tests, chosen):
    programs = {**dict.fromkeys(PROGRAMS, "/bin/sh"), "dcgm": "not-installed"}
    assert remedies.short_test(node, tests, DeepPlan((), programs)) == chosen


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("{repair: true, slurm: {health_check: report}}", "needs-other-field"),
        ("{repair: {deadline: 10s}}", "bad-value"),
    ],
)
def test_a_repair_that_could_not_work_is_refused_with_its_line(cli, tmp_path, change, code):
    assert cli("check", write_model(tmp_path, change), "--json", expect=1).only(code)["line"]


def test_a_node_that_is_also_a_login_host_is_never_repaired(cli, tmp_path):
    model = write_model(tmp_path, "{login: g1, repair: true}")
    assert "g1 also serves" in cli("repair", "gpu", "--cluster", model, expect=2).out
    cli("render", model, "-o", tmp_path / "out", expect=0)
    assert '"spared": ["g1"]' in (tmp_path / "out/repair.json").read_text()
