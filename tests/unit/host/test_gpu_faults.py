"""What the health check does about a GPU, from readings as data."""

import ctypes
import struct

import pynvml
import pytest

from clustergen.discovery import discover
from clustergen.host.agents import prepare
from clustergen.host.agents.health import decide
from clustergen.host.hardware import sysfs
from clustergen.host.hardware.checks.compare import compare
from clustergen.host.hardware.nvidia import nvml_calls
from clustergen.host.spec.hardware_facts import (
    LOST,
    RESET_REQUIRED,
    TIMEOUT,
    Gpu,
    HardwareFacts,
    Host,
    Nvml,
)
from clustergen.host.spec.node_spec import Card, NodeSpec
from clustergen.host.spec.slurm_state import NodeView

PCI = [f"0000:{n + 1}0:00.0" for n in range(4)]
FOUR = NodeSpec(tuple(Card(n) for n in range(4)))
H100, GB200 = "NVIDIA H100 80GB HBM3", "NVIDIA GB200"
FILES = ["/dev/nvidiactl", "/dev/nvidia-uvm"]
HOST = Host(
    hostname="g1",
    sockets=[[0]],
    cores=1,
    memory=None,
    device_files={**dict.fromkeys(FILES, 0), **{f"/dev/nvidia{n}": n for n in range(4)}},
    pci_gpus=dict.fromkeys(PCI, "nvidia"),
    nvswitches=0,
    driver_gpus={pci: [n, None] for n, pci in enumerate(PCI)},
    module="580.105.08",
    uvm_loaded=True,
    fabric_manager=None,
)
ONE_GONE = HOST._replace(pci_gpus={**HOST.pci_gpus, PCI[2]: "gone"})


def four(name=H100, third=(), **readings):
    """Four identical GPUs, but for what `third` says of /dev/nvidia2."""
    gpus = [Gpu(n, PCI[n], n, name=name, **readings) for n in range(4)]
    gpus[2] = gpus[2]._replace(**dict(third))
    return Nvml(gpus, 4)


def findings(nvml, host=HOST, expected=FOUR):
    return compare("g1", expected, HardwareFacts(nvml, host), "")


def codes(*arguments):
    return [finding.code for finding in findings(*arguments)]


def drained_for(*arguments):
    action = decide(findings(*arguments), NodeView("IDLE", "", 1, 1, ""), False)
    return action and action.reason.removeprefix("clustergen health: ")


@pytest.mark.parametrize(
    "third",
    [
        {"recovery": "reset"},
        {"recovery": "drain and reset"},
        {"recovery": "bus reset"},
        {"recovery": "reboot"},
        {"errors": {"ecc_errors": RESET_REQUIRED, "fabric": RESET_REQUIRED, "mig": "Unknown"}},
    ],
    ids=str,
)
def test_a_gpu_that_needs_a_reset_drains_its_node_with_one_finding(third):
    assert codes(four(third=third)) == ["gpu-needs-reset"]
    assert drained_for(four(third=third)).startswith("gpu-needs-reset: /dev/nvidia2")


def test_no_reset_is_advised_where_the_driver_asks_for_a_reboot():
    (finding,) = findings(four(third={"recovery": "reboot"}))
    assert "reboot" in finding.fix and "nvidia-smi -r" not in finding.fix


@pytest.mark.parametrize("action", ["drain P2P", "recover IMEX domain", "number 99"])
def test_another_recovery_action_drains_too(action):
    nvml = four(third={"recovery": action})
    assert codes(nvml) == ["gpu-needs-recovery"] and action in drained_for(nvml)


def test_a_dead_gpu_that_needs_a_reset_has_not_recovered():
    expected = NodeSpec(FOUR.cards[:3], dead_gpus=(PCI[2],), by_minor=False)
    assert codes(four(), HOST, expected) == ["exception-recovered"]
    assert codes(four(third={"recovery": "reset"}), HOST, expected) == []


@pytest.mark.parametrize(
    ("error", "code"), [(RESET_REQUIRED, "gpu-needs-reset"), (LOST, "gpu-lost")]
)
def test_nvml_that_does_not_start_and_blames_a_gpu(error, code):
    assert drained_for(Nvml(error=error)).startswith(code)


@pytest.mark.parametrize("error", ["Unknown", TIMEOUT, "LibRmVersionMismatch", LOST])
def test_a_card_off_the_bus_is_the_reason_however_nvml_fails(error):
    reason = drained_for(Nvml(error=error), ONE_GONE)
    assert reason.startswith("gpu-off-bus") and f"/dev/nvidia2 (PCI {PCI[2]})" in reason


def test_a_card_that_only_the_module_remembers_is_off_the_bus():
    host = HOST._replace(pci_gpus=dict.fromkeys(PCI[:3], "nvidia"))
    assert codes(Nvml(error="Unknown"), host) == ["gpu-off-bus", "nvml-failed"]


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        (HOST, FOUR),
        (HOST._replace(pci_gpus={}), FOUR),
        (ONE_GONE, NodeSpec(FOUR.cards[:3], dead_gpus=(PCI[2],))),
    ],
    ids=["all on the bus", "no bus to look at", "left out as dead"],
)
def test_nvml_that_does_not_start_drains_unless_a_dead_card_explains_it(host, expected):
    seen = (Nvml(error="Unknown"), host, expected)
    due = (["nvml-unreadable"], False) if expected.dead_gpus else (["nvml-failed"], True)
    assert (codes(*seen), bool(drained_for(*seen))) == due
    assert drained_for(Nvml(error="NoPermission"), host, expected) is None


def test_nvml_that_does_not_start_hides_no_stopped_fabric_manager():
    host = HOST._replace(nvswitches=4, fabric_manager=False)
    assert codes(Nvml(error="Unknown"), host) == ["nvml-failed", "fabric-manager-down"]


@pytest.mark.parametrize(
    ("name", "fabric", "switches", "found"),
    [
        (GB200, "ready", 0, []),
        ("NVIDIA GB300", "ready", 0, []),
        ("NVIDIA GH200 480GB", "ready", 0, []),
        (GB200, None, 0, ["not-judged"]),
        ("NVIDIA B200", "ready", 0, ["fabric-manager-down"]),
        (H100, "ready", 4, ["fabric-manager-down"]),
    ],
)
def test_where_fabric_manager_must_run(name, fabric, switches, found):
    host = HOST._replace(nvswitches=switches, fabric_manager=False)
    assert codes(four(name, fabric=fabric), host, FOUR._replace(nvswitch=True)) == found


DOWN, SWITCHED = [None] * 3, ["switch"] * 3


@pytest.mark.parametrize(
    ("links", "fabric", "down"),
    [
        ([SWITCHED, SWITCHED, DOWN, SWITCHED], None, [2]),
        ([SWITCHED, SWITCHED, [], SWITCHED], None, [2]),
        ([DOWN] * 4, "ready", [0, 1, 2, 3]),
        ([[]] * 4, "ready", [0, 1, 2, 3]),
        ([[PCI[1], PCI[3]], [PCI[0], PCI[3]], DOWN, [PCI[0], PCI[1]]], None, [2]),
        ([[PCI[1]] * 3, [PCI[0]] * 3, DOWN, DOWN], None, []),
        ([DOWN] * 4, None, []),
        ([None] * 4, "ready", []),
    ],
    ids=[
        "switch",
        "switch, links not listed",
        "whole fabric",
        "whole fabric, links not listed",
        "mesh",
        "one pair is bridged",
        "no bridges",
        "a capture",
    ],
)
def test_every_link_down_where_the_model_says_nothing_of_nvswitch(links, fabric, down):
    gpus = [gpu._replace(nvlinks=links[gpu.number]) for gpu in four(fabric=fabric).gpus]
    found = [(finding.code, finding.device) for finding in findings(Nvml(gpus, 4))]
    assert found == [("nvlink-down", f"/dev/nvidia{n}") for n in down]


@pytest.mark.parametrize(
    ("status", "state", "fabric"), [(0, 3, "ready"), (999, 3, "failed"), (0, 2, "in progress")]
)
def test_the_fabric_state_through_a_binding_whose_structure_is_wrong(status, state, fabric):
    class Binding:
        """As nvidia-ml-py 12.535, over a library that writes what nvml.h says."""

        class c_nvmlGpuFabricInfo_t(ctypes.Structure):
            _fields_ = (
                ("clusterUuid", ctypes.c_char * 80),
                *((name, ctypes.c_uint) for name in ("status", "partitionId", "state")),
            )

        def nvmlDeviceGetGpuFabricInfo(self, gpu, info):
            written = struct.pack("16sIIB", b"", status, 7, state)
            ctypes.memmove(info, written, len(written))

    assert nvml_calls._fabric(Binding(), None) == fabric


def test_the_fabric_state_once_nvidia_has_withdrawn_the_first_call():
    class Binding:
        NVMLError = pynvml.NVMLError

        def nvmlDeviceGetGpuFabricInfo(self, gpu, info):
            raise pynvml.NVMLError(26)

        def nvmlDeviceGetGpuFabricInfoV(self, gpu, info):
            assert info._obj.version == 0x2000024  # nvmlGpuFabricInfo_v2
            written = struct.pack("I16sIIB", 0, b"", 0, 7, 3)
            ctypes.memmove(info, written, len(written))

    assert nvml_calls._fabric(Binding(), None) == "ready"


def test_a_reading_that_fails_does_not_keep_a_card_from_its_mig():
    assert prepare._can_arrange(Gpu(0, errors={"fabric": "Unknown"}))
    assert not prepare._can_arrange(Gpu(0, errors={"fabric": "Timeout"}))


def test_remapped_rows_that_mig_hides_do_not_pass_in_silence():
    split = FOUR._replace(cards=tuple(Card(n, mig=("7g.80gb",)) for n in range(4)))
    mig = {"mig_enabled": True, "mig": ["7g.80gb"]}
    assert set(codes(four(**mig), HOST, split)) == {"not-judged"}
    assert codes(four(**mig, remap_failed=False), HOST, split) == []


@pytest.mark.parametrize(
    ("name", "found"), [("NVIDIA A100-SXM4-80GB", []), (H100, ["nvlink-down"] * 4)]
)
def test_twelve_of_eighteen_links(name, found):
    gpus = four(name, nvlinks=["switch"] * 12 + [None] * 6)
    assert codes(gpus, HOST, FOUR._replace(nvswitch=True)) == found


@pytest.mark.parametrize(("name", "memory"), [("NVIDIA GH200 480GB", 480), (H100, 576)])
def test_a_gpus_memory_is_not_offered_to_slurm_as_the_hosts(name, memory, tmp_path):
    for node, cpus, size in ((0, "0-71", 480), (1, "", 96)):
        (tmp_path / f"node{node}").mkdir()
        (tmp_path / f"node{node}/cpulist").write_text(f"{cpus}\n")
        (tmp_path / f"node{node}/meminfo").write_text(f"Node {node} MemTotal:  {size * 1024} kB\n")
    seen = HardwareFacts(four(name), memory_without_cpus=sysfs.memory_without_cpus(tmp_path))
    assert discover._main_memory(seen, HOST._replace(memory=576)) == memory
