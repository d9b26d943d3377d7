"""The readers of sysfs on public trees, and sources that fail or hang."""

import os
import struct
import tarfile
import threading

import pytest

from clustergen import check, load, render
from clustergen.host.hardware import amd, history, mounts, rdma, sysfs
from clustergen.host.hardware.checks.compare import compare
from clustergen.host.slurm.holders import Holder, files_of, named_in
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import HardwareFacts, Nvml
from clustergen.host.spec.history import History
from clustergen.host.spec.node_spec import Card, NodeSpec, Ports
from tests.support.sites import write_model

HOST = sysfs.read_host()._replace(pci_gpus={}, driver_gpus={})


def unpacked(corpus, name, folder):
    with tarfile.open(corpus / "sysfs" / f"{name}.tar.gz") as archive:
        archive.extractall(folder)
    return folder


def messages(expected, **facts):
    findings = compare("g1", expected, HardwareFacts(Nvml(), HOST, **facts), "")
    return [f"{finding.code}: {finding.message}" for finding in findings]


def test_a_real_h100_nodes_ports_are_sound_for_all_their_old_errors(corpus, tmp_path):
    root = unpacked(corpus, "infiniband-h100", tmp_path)
    declared = (Ports("InfiniBand", 8, 400), Ports("Ethernet", 1, 200))

    def look(before, now, ports=declared):
        seen = rdma.read_ports(["InfiniBand", "Ethernet"], str(root))
        later = history.advance(before, [], [], seen, now)
        return later, messages(NodeSpec(ports=ports), ports=seen, history=later)

    first, findings = look(History(), 1000)
    assert findings == look(first, 1120)[1] == [] and 255 in first.readings.values()
    assert "the kernel has only 8" in look(first, 1120, (Ports("InfiniBand", 9),))[1][0]
    (root / "mlx5_0/ports/1/counters/excessive_buffer_overrun_errors").write_text("16\n")
    second, findings = look(first, 1120)
    assert findings == ["port-errors: on mlx5_0:1, excessive_buffer_overrun_errors rose by 1"]
    assert look(second, 1240)[1] == findings and look(second, 5000)[1] == []


@pytest.mark.parametrize(
    ("name", "nodes", "product", "count"),
    [("kfd-mi210", "nodes", "MI210", 8), ("kfd-mi300-cpx", "topology/nodes", "MI300X", 63)],
)
def test_real_amd_nodes(name, nodes, product, count, corpus, tmp_path):
    seen = amd.read(str(unpacked(corpus, name, tmp_path) / nodes))
    assert len(seen.gpus) == count and len({gpu.pci for gpu in seen.gpus}) == 8
    files = {gpu.file: gpu.minor for gpu in seen.gpus} | {"/dev/kfd": 0}
    cards = tuple(Card(gpu.minor, product=product) for gpu in seen.gpus)
    counted = [gpu._replace(ecc_errors=0) for gpu in seen.gpus]  # the capture has no PCI devices
    seen = seen._replace(gpus=counted, device_files=files, on_bus={})
    assert messages(NodeSpec(cards, vendor="amd"), amd=seen) == []
    (lack,) = messages(NodeSpec((*cards, Card(250, product=product)), vendor="amd"), amd=seen)
    assert lack.startswith("gpu-missing") and "renderD250" in lack


def test_amd_cards_are_rendered_and_get_no_nvidia_driver(tmp_path):
    files = render(load(write_model(tmp_path, "{nodes: {gpu: {gpus: {mi300x: 8}}}, driver: 550}")))
    assert "Type=mi300x File=/dev/dri/renderD[128-135] Flags=amd_gpu_env" in files["gres.conf"]
    assert "nvidia" not in files["gres.conf"] and check(tmp_path) == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("nodes: {gpu: {gpus: {mi210: 2, a100: 2}}}", "gpu-vendor"),
        ("nodes: {gpu: {gpus: {mi210: 2}, autodetect: true}}", "gpu-vendor"),
        ("nodes: {gpu: {gpus: [{type: mi210, minors: 0-1}]}}", "gpu-vendor"),
        ("nodes: {gpu: {gpudirect: true}}", "needs-other-field"),
        ("nodes: {gpu: {infiniband: {rate: 400}}}", "missing-field"),
        ("health: {drain_for: xid-job}", "bad-value"),
        ("{health: {drain_for: all}, slurm: {health_check: report}}", "needs-other-field"),
        ("health: {deep: {schedule: weekly}}", "bad-value"),
        ("health: {deep: {partition: mian}}", "bad-value"),
        ("health: {deep: {burn_time: unlimited}}", "bad-value"),
    ],
)
def test_a_mistake_in_the_declaration(change, code, tmp_path):
    (finding,) = check(write_model(tmp_path, change))
    assert finding.code == code and finding.place.line


def test_the_sites_prolog_still_runs(tmp_path):
    plain = render(load(write_model(tmp_path, "slurm: {conf: {Prolog: /opt/p.d/*}}")))
    asked = render(
        load(
            write_model(
                tmp_path, "{slurm: {conf: {Prolog: /opt/p.d/*}}, health: {stray_processes: true}}"
            )
        )
    )
    assert "Prolog=/usr/local/sbin/clustergen-prolog" in asked["slurm.conf"]
    assert '"own_prologs": ["/opt/p.d/*"]' in asked["hardware.json"]
    assert "Prolog=/opt/p.d/*" in plain["slurm.conf"]


def config_space(*capabilities):
    space = bytearray(4096)
    for offset, kind, following, control in capabilities:
        struct.pack_into("<4H", space, offset, kind, following << 4 | 1, 0x5F, control)
    return bytes(space)


def test_acs_is_found_along_the_list_of_capabilities():
    assert rdma.acs_redirects(config_space((0x100, 1, 0x148, 0xFFFF), (0x148, 0xD, 0, 0x1D)))
    assert not rdma.acs_redirects(config_space((0x100, 1, 0x148, 0xFFFF), (0x148, 0xD, 0, 0)))
    assert not rdma.acs_redirects(config_space((0x100, 1, 0x100, 1)))  # a loop
    assert not rdma.acs_redirects(b"\xff" * 4096)


def test_a_file_system_that_hangs_costs_one_timeout_and_hides_no_other(monkeypatch):
    real, never = os.statvfs, threading.Event()
    monkeypatch.setattr(os, "statvfs", lambda path: never.wait(30) if "nfs" in path else real(path))
    seen = mounts.read(["/nfs", "/proc", "/proc/self", "/nowhere"], 0.3)
    assert messages(NodeSpec(mounts=tuple(seen)), mounts=seen) == [
        "mount-unusable: /nfs cannot be used: no answer in 0.3 s",
        "mount-missing: nothing is mounted at /nowhere",
        "mount-missing: nothing is mounted at /proc/self",
    ]


def test_a_fault_names_the_jobs_that_hold_its_device():
    four = NodeSpec(tuple(map(Card, range(4))))
    assert files_of("gpu:a100:2(IDX:0,3)", four) == ["/dev/nvidia0", "/dev/nvidia3"]
    assert files_of("gpu:a100:1(IDX:0)", NodeSpec((Card(1), Card(0)))) is None
    jobs = [Holder("7", "ann", ["/dev/nvidia3"]), Holder("8", "bob", [])]

    def said(code, device, holders=jobs):
        return named_in(found(code, "it is broken", device), holders).message.partition("; ")[2]

    assert said("gpu-lost", "/dev/nvidia3") == "held by job 7 of ann"
    assert said("gpu-lost", "/dev/nvidia1") == "no job has it"
    assert said("port-down", "mlx5_0:1") == "on the node: job 7 of ann, job 8 of bob"
    assert said("gpu-lost", "/dev/nvidia1", [Holder("9", "cy", None)]) == "on the node: job 9 of cy"
    assert said("persistence-off", "/dev/nvidia3") == ""
