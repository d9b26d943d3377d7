"""Xids: their forms in a log, what each calls for, and what clears one."""

import gzip
import itertools
import os
import random

import pytest

from clustergen.host.hardware import history, kernel_log
from clustergen.host.hardware.checks import xids
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import OPTIONAL_DRAINS, drains
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Nvml
from clustergen.host.spec.history import History
from clustergen.host.spec.node_spec import NodeSpec
from tests.support.sites import write_model

PCI, NOW = "0000:9b:00.0", 1_000_000
GPU = Gpu(0, PCI, 3, "GPU-1", energy=500)


def xid(code, text="pid=77, name=python, Ch 8"):
    return f"NVRM: Xid (PCI:0000:9b:00): {code}, {text}"


def look(before, *lines, gpu=GPU, now=NOW, age=0):
    log = "".join(f"4,1,{(now - age) * 10**6},-;{line}\n" for line in lines)
    return history.advance(before, kernel_log.reports(log, booted=1), [gpu], [], now)


def codes(past, **declared):
    node = Subject(NodeSpec(**declared), HardwareFacts(Nvml(), history=past), [GPU], {})
    return [finding.code for finding in xids.check(node)]


WATCHED = look(History(), now=NOW - 120)
ACTION = "GPU recovery action changed from 0x0 (None) to "


@pytest.mark.parametrize(
    ("line", "code"),
    [
        *((xid(n), "xid-fatal") for n in (48, 64, 79, 95, 119, 120, 140, 167, 173)),
        *((xid(n), "xid-serious") for n in (54, 62, 74, 109)),
        *((xid(n), "xid-job") for n in (13, 31)),
        (xid(94, "Contained: SM (0x1). RST: No, D-RST: No"), "xid-minor"),
        (xid(94, "Contained: SM (0x1). RST: No, D-RST: Yes"), "xid-serious"),
        (f"a[7]: segfault at 0 ip 0 in {xid(79)}[1000+2000]", None),
        *((xid(n), None) for n in (43, 45, 63, 92)),
        (xid(999), "xid-minor"),
        ("NVRM: Xid (0000:9b:00): 79, GPU has fallen off the bus.", "xid-fatal"),
        (xid(79, "pid='<unknown>', name=<unknown>, GPU has fallen off the bus."), "xid-fatal"),
        ("NVRM: GPU 0000:9b:00.0: GPU has fallen off the bus.", "xid-fatal"),
        (
            r"NVRM: The NVIDIA GPU 0000:9b:00.0\x0aNVRM: (PCI ID: 10de:26b5) has\x0aNVRM: fallen off the bus",
            "xid-fatal",
        ),
        ("NVRM: The NVIDIA GPU 0000:9b:00.0 (PCI ID: 10de:1e07) is not supported", None),
        (xid(149, "NETIR_LINK_EVT Fatal XC0 i0 Link 00 (0x2 0x0)"), "xid-serious"),
        (xid(145, "RLW_RXPIPE Nonfatal XC0 i0 Link 00 (0x6 0x1)"), "xid-minor"),
        (xid(145, "pid=7, name=a Fatal b, RLW_RXPIPE Nonfatal XC0"), "xid-minor"),
        (xid(154, ACTION + "0x4 (Drain and Reset)"), "xid-fatal"),
        (xid(154, ACTION + "0x3 (Drain P2P)"), "xid-minor"),
        (
            "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress",
            "xid-minor",
        ),
        (
            "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up",
            "xid-serious",
        ),
        ("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 23001, Fatal, egress", "xid-fatal"),
        ("NVRM: Xid (PCI:[77]: segfault at 0 ip 0", None),
    ],
)
def test_what_a_line_calls_for(line, code):
    assert codes(look(WATCHED, line)) == ([code] if code else [])


def test_a_users_program_never_drains_a_node_whatever_the_model_asks():
    past = WATCHED
    for turn in range(5):
        gpu = GPU._replace(energy=100 - turn)
        past = look(past, *map(xid, (13, 31, 43, 45, 69)), gpu=gpu, now=NOW + turn)
    assert codes(past, drain_for=OPTIONAL_DRAINS) == ["xid-job"]
    assert not drains("xid-job", OPTIONAL_DRAINS)
    assert codes(look(past, now=NOW + 3700)) == []


@pytest.mark.parametrize(
    ("lines", "gpu", "cleared"),
    [
        ([], GPU, False),
        ([], GPU._replace(energy=None, recovery="none"), False),
        ([], GPU._replace(energy=20), True),
        (
            [xid(154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)")],
            GPU,
            True,
        ),
        (["NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.163.01"], GPU, True),
        ([xid(119)], GPU._replace(energy=20), False),
        ([xid(154, "GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)")], GPU, False),
        (["Linux version 6[77]: segfault at 0 ip 0"], GPU, False),
        (["a[77]: segfault at 0 ip 0 in NVRM: loading NVIDIA[1000+2000]"], GPU, False),
    ],
)
def test_only_a_reset_clears_a_fault(lines, gpu, cleared):
    later = look(look(WATCHED, xid(119)), *lines, gpu=gpu, now=NOW + 9 * 86400)
    assert codes(later) == ([] if cleared else ["xid-fatal"])


def test_the_driver_withdrawing_its_call_for_a_reset_clears_it():
    faulty = look(WATCHED, xid(48), gpu=GPU._replace(recovery="reset"))
    assert codes(look(faulty, gpu=GPU._replace(recovery="none"))) == []


@pytest.mark.parametrize("action", ["drain P2P", "recover IMEX domain"])
def test_the_end_of_another_recovery_is_no_reset(action):
    faulty = look(WATCHED, xid(74), gpu=GPU._replace(recovery=action))
    assert codes(look(faulty, gpu=GPU._replace(recovery="none"))) == ["xid-serious"]


def test_what_a_program_writes_to_the_kernel_log_is_no_report():
    assert list(kernel_log.reports(f"12,1,5,-;{xid(79)}\n12,2,6,-;Linux version 6.8.0\n")) == []


def test_a_load_of_the_driver_clears_what_an_earlier_load_found():
    lost, load = (
        ("NVRM: The NVIDIA GPU 0000:9b:00.0", "NVRM: fallen off the bus"),
        "NVRM: loading NVIDIA",
    )
    assert codes(look(WATCHED, *lost, load)) == ["xid-fatal"]
    assert codes(look(WATCHED, *lost, load, *lost, load)) == ["xid-fatal"]
    assert codes(look(WATCHED, *lost, load, load)) == []
    assert (
        codes(look(WATCHED, *lost, "nvidia-nvlink: Nvlink Core is being initialized", load)) == []
    )


def test_an_old_xid_does_not_drain_a_cluster_that_has_just_upgraded():
    assert codes(look(History(), xid(119), age=7200)) == ["xid-earlier"]
    assert codes(look(History(), xid(119), age=7200, gpu=GPU._replace(recovery="none"))) == []
    assert codes(look(History(), xid(119), age=60)) == ["xid-fatal"]


def test_a_fault_that_keeps_coming_back_stays_until_the_card_is_replaced():
    def after(days_apart, code=119):
        past = WATCHED
        for turn in range(3):
            past = look(past, xid(code), xid(code), now=NOW + turn * days_apart * 86400)
            past = History(episodes=past.episodes)  # a reboot
        return look(past, now=NOW + 30 * 86400)

    assert codes(after(2)) == []
    assert codes(after(1)) == ["xid-recurring"]
    assert codes(after(1), dead_gpus=(PCI,)) == []
    assert codes(look(after(1), gpu=GPU._replace(uuid="GPU-2"))) == []
    assert codes(after(1, 74)) == ["xid-recurring"]
    assert codes(after(1, 74), report_only=("xid-serious",)) == []


@pytest.mark.parametrize("seed", range(30))
def test_it_does_not_matter_how_the_log_is_split_between_looks(seed):
    chance = random.Random(seed)
    kinds = [*map(xid, (13, 43, 74, 119)), "NVRM: loading NVIDIA", "eth0: link up"]
    lines, past = chance.choices(kinds, k=25), WATCHED
    cuts = [0, *sorted(chance.sample(range(25), 4)), 25]
    for start, end in itertools.pairwise(cuts):
        past = History.from_json(look(past, *lines[start:end]).to_json())
    assert codes(past) == codes(look(WATCHED, *lines))


def test_only_new_records_are_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_log, "KERNEL_LOG", log := tmp_path / "kmsg")
    log.write_text("6,1,5,-;one\n SUBSYSTEM=pci\n6,2,6,-;two\n DEVICE=x\n")
    _, cursor = kernel_log.read_after("")
    assert kernel_log.read_after(cursor) == ("\n DEVICE=x\n", cursor)
    log.write_text("6,2,6,-;two\n6,3,7,-;three\n")
    assert kernel_log.read_after(cursor) == ("\n6,3,7,-;three\n", "6,3,7,")
    log.write_text("6,9,9,-;after the ring has wrapped\n")
    assert "wrapped" in kernel_log.read_after(cursor)[0]


@pytest.mark.skipif(not os.access("/dev/kmsg", os.R_OK) or os.geteuid(), reason="needs root")
def test_this_machines_own_kernel_log():
    whole, cursor = kernel_log.read_after("")
    assert f"\n{cursor}" in whole and f"\n{cursor}" not in kernel_log.read_after(cursor)[0]


def saved(cli, tmp_path, *contents):
    options = []
    for index, content in enumerate(contents):
        (tmp_path / f"file{index}").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        options += ["--capture", f"g1={tmp_path}/file{index}"]
    model = write_model(tmp_path, "nodes: {gpu: {gpus: {h100: 8}}}")
    return cli("validate", model, "--json", *options)


def faults(outcome):
    """A log alone also says that it cannot show the GPUs."""
    return [(f["code"], f.get("device")) for f in outcome.findings if f["code"] != "not-judged"]


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "[  12.345678] ",
        "<4>[12.3] ",
        "4,881,12345678,-;",
        "Feb 23 16:24:18 g1 kernel: ",
        "\x1b[32m[ 1.2] \x1b[0m",
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_saved_log_however_it_was_saved(prefix, encoding, end, cli, tmp_path):
    lines = [
        "NVRM: The NVIDIA GPU 0000:9b:00.0",
        "NVRM: (PCI ID: 10de:26b5) has",
        "NVRM: fallen off the bus",
        xid(31),
    ]
    outcome = saved(cli, tmp_path, "".join(prefix + line + end for line in lines).encode(encoding))
    assert faults(outcome) == [
        ("xid-fatal", PCI),
        ("xid-job", PCI),
    ]
    assert "process 77 python" in outcome.out and outcome.status == 1


def test_boots_in_a_saved_journal(cli, tmp_path):
    boot = f"Feb 23 g1 kernel: {xid(79)}\n-- Boot 0123abcd --\n"
    assert faults(saved(cli, tmp_path, boot * 2)) == []
    assert faults(saved(cli, tmp_path, boot * 3)) == [("xid-recurring", PCI)]
    assert saved(cli, tmp_path, "[    0.1] usb 1-1: new device\n").codes == {"not-judged"}


@pytest.mark.parametrize(
    "before",
    [bytes(5000), b"[1.0] cut sho" + bytes(3_000_000), b"[1.0] eth0: up \xff\n" * 700_000],
    ids=["NULs first", "NULs after a crash", "12 MB"],
)
def test_a_long_or_damaged_log_is_read_to_its_end(before, cli, tmp_path):
    outcome = saved(cli, tmp_path, before + f"[2.0] {xid(79)}".encode())
    assert faults(outcome) == [("xid-fatal", PCI)]


def test_a_log_past_the_limit_is_refused_unread(cli, tmp_path):
    with (tmp_path / "log").open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    outcome = cli("validate", write_model(tmp_path), "--json", "--capture", f"g1={tmp_path}/log")
    assert "journalctl" in outcome.only("too-large")["fix"]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "dmesg: read kernel buffer failed: Operation not permitted",
        gzip.compress(b"[1.0] x", mtime=0),
    ],
)
def test_what_is_no_log_is_no_pass(content, cli, tmp_path):
    assert saved(cli, tmp_path, content).status


def test_the_real_logs(corpus, cli, tmp_path):
    log, manager = (
        (corpus / "kernel" / name).read_bytes() for name in ("xid-119.log", "fabricmanager.log")
    )
    finding = saved(cli, tmp_path, log).only("xid-fatal")
    assert "Xid 119" in finding["message"] and "GPU-509665ad" in finding["message"]
    both = saved(
        cli, tmp_path, (corpus / "nvidia-smi/nvidia-qx-h100.xml").read_bytes(), log, manager
    )
    assert {"xid-fatal", "xid-minor"} <= both.codes and "SXid 12028" in both.out
