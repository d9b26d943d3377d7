"""What a real H100 SXM and a real H200 answered, each with driver 580.178.04 in a virtual machine.

The files are in real_h100 and real_h200, with the card's UUID, PDI and serial number replaced.
"""

import json
from pathlib import Path

import pynvml
import pytest
import yaml

from clustergen.discovery.discover import discover
from clustergen.host.agents.deep import outputs
from clustergen.host.core.programs import Result
from clustergen.host.hardware import kernel_log
from clustergen.host.hardware.nvidia import gpu_readings, nvml
from clustergen.host.slurm import allocations
from clustergen.host.spec.hardware_facts import HardwareFacts, Host
from clustergen.validation import capture
from tests.support import nvml_recording

each_card = pytest.mark.parametrize("card", ["h100", "h200"])


def saved(card, name):
    return Path(__file__).with_name(f"real_{card}") / name


def probed(card, state, monkeypatch):
    nvml_recording.play(saved(card, f"{state}.jsonl"), monkeypatch)
    return HardwareFacts(nvml.read(20), Host(**json.loads(saved(card, "host.json").read_text())))


@each_card
def test_the_probe_reads_what_nvidia_smi_shows(card, monkeypatch):
    (gpu,) = probed(card, "idle", monkeypatch).nvml.gpus
    (shown,) = capture.parse(saved(card, "idle.xml").read_text(), saved(card, "idle.xml")).nvml.gpus
    both = [f for f in gpu._fields if None not in (getattr(gpu, f), getattr(shown, f))]
    assert {"memory", "temperature", "power_limit", "recovery", "serial", "remap_failed"} < {*both}
    assert {f: getattr(gpu, f) for f in both} == {f: getattr(shown, f) for f in both}
    assert (gpu.errors, gpu.unread, gpu.affinity) == ({}, {}, list(range(16)))


def test_the_driver_answers_both_questions_about_the_cards_own_repairs(monkeypatch):
    (gpu,) = probed("h200", "idle", monkeypatch).nvml.gpus
    assert gpu.unrepairable is False and gpu.repair_pending is False


@pytest.mark.parametrize(("card", "memory"), [("h100", "80G"), ("h200", "140G")])
@pytest.mark.parametrize("state", ["idle", "busy"])
def test_it_is_discovered_with_no_fault_also_under_full_load(card, memory, state, monkeypatch):
    found = discover({"g1": probed(card, state, monkeypatch)})
    assert found.findings == []
    assert found.model["gpu_types"] == {card: {"product": card.upper(), "memory": memory}}
    assert found.model["nodes"][card]["gpus"] == [{"type": card, "count": 1, "socket": 0}]


@each_card
def test_the_drivers_lines_of_a_healthy_boot_are_no_fault(card):
    reports = list(kernel_log.reports(saved(card, "kernel.log").read_text()))
    assert {type(report) for report in reports} == {kernel_log.FreshStart}


@pytest.mark.parametrize(
    ("card", "loads", "within", "shown_by_nvidia_smi"),
    [
        ("h100", [[1], [0.5], [0], [0, 1], [0.5, 0.5]], 0.02, [21363, 21363, 21363, 42723, 42723]),
        ("h200", [[1], [0.5], [0], [0, 1]], 0.022, [21171, 21171, 21171, 42339]),
    ],
)
def test_the_sampler_reads_known_loads(card, loads, within, shown_by_nvidia_smi, monkeypatch):
    """Each process held 20 GiB, and multiplied matrices for the given part of its time."""
    nvml_recording.play(saved(card, "sampled.jsonl"), monkeypatch)
    pynvml.nvmlInit()
    (reader,) = gpu_readings.open_readers(pynvml).values()
    reader.read()
    free = reader.read()
    assert (free.utilization, free.memory, reader.by_process()) == (0, 0, {})
    for parts, mebibytes in zip(loads, shown_by_nvidia_smi, strict=True):
        reader.read(), reader.by_process()  # these end the time before the load
        reading, processes = reader.read(), reader.by_process()
        assert reading.utilization == pytest.approx(sum(parts), abs=within)
        assert reading.memory / 2**20 == pytest.approx(mebibytes, abs=1)
        assert sorted(busy for busy, _ in processes.values()) == pytest.approx(parts, abs=0.06)


def write_its_model(folder, monkeypatch):
    found = discover({"g1": probed("h100", "idle", monkeypatch)}).model
    model = {"format": 1, "name": "c", "controllers": ["g1"], **found}
    model |= {"slurm": {"version": "24.11"}, "partitions": {"main": {"nodes": "ALL"}}}
    (folder / "cluster.yaml").write_text(yaml.safe_dump(model))


def test_a_whole_capture_is_not_said_to_be_partial(tmp_path, monkeypatch, cli):
    write_its_model(tmp_path, monkeypatch)
    said = cli("validate", tmp_path, "--capture", f"g1={saved('h100', 'idle.xml')}", expect=0)
    assert "a capture never shows sockets" in said.out + said.err


@pytest.mark.parametrize(
    ("test", "file", "figures", "not_run"),
    [
        ("burn", "gpu_burn", [51375], ""),
        ("copy", "nvbandwidth", [47.38, 52.38], ""),
        ("nccl", "all_reduce_one_gpu", [], "takes two GPUs"),
        ("nccl", "all_reduce_too_few_gpus", [], "2 requested but only 1"),
    ],
)
def test_the_deep_tests_blame_no_healthy_card(test, file, figures, not_run):
    result = outputs.read(test, saved("h100", f"{file}.txt").read_text(), 1)
    assert [figure.value for figure in result.figures] == figures
    assert not result.faults and not_run in (result.not_run or "")


def test_a_job_with_no_account_is_not_labelled_null(monkeypatch):
    """squeue prints that on a cluster with no accounting."""
    shown = {
        "env": "3|root|(null)|1798873637|g1|g1|3|N/A|wrap|\n",
        "scontrol": "JobId=3 JobName=wrap\n     Nodes=g1 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)\n",
    }
    monkeypatch.setattr(allocations, "run", lambda name, *_, **__: Result(0, shown[name], ""))
    job = allocations.look_up("3", "g1", allocations.Layout([allocations.Device(0)], {}))
    assert (job.user, job.account) == ("root", "")


@pytest.mark.parametrize(
    ("tag", "code", "status"),
    [
        ("unrepairable_memory", "memory-unrepairable", 1),
        ("channel_repair_pending", "spare-pending", 0),
        ("tpc_repair_pending", "spare-pending", 0),
    ],
)
def test_a_flag_of_the_cards_own_repairs_is_reported(tag, code, status, tmp_path, monkeypatch, cli):
    write_its_model(tmp_path, monkeypatch)
    edited = tmp_path / "g1.xml"
    edited.write_text(saved("h100", "idle.xml").read_text().replace(f"<{tag}>No", f"<{tag}>Yes"))
    said = cli("validate", tmp_path, "--capture", f"g1={edited}", expect=status)
    assert code in said.out + said.err
