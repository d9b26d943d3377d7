"""Xids, ports, counters, file systems and AMD's cards on simulated machines, through `validate --local`."""

import pytest

from clustergen import check
from clustergen.host.spec.finding_codes import CODES, ON_REQUEST
from clustergen.model.loader import open_site
from tests.support.machines import as_slurmd_would, as_the_health_check_would, healthy, on_machine
from tests.support.sites import merged, write_model

FIT = {
    "nodes": {
        "gpu": {
            "infiniband": {"ports": 4, "rate": 400},
            "roce": {"ports": 1, "adapters": "mlx5_bond_0"},
            "gpudirect": True,
            "power_limit": 350,
            "mounts": "/run/scratch",
            "free_disk": {"/run/scratch": "1M"},
        }
    },
    "health": {"stray_processes": True},
}
AMD = "nodes: {gpu: {gpus: {mi210: 4}}}"
LOOK = "look"
# The guests of a hypervisor need ACS, and this machine may be one.
BARE_METAL = "!echo 'flags : fpu' > /run/cpuinfo; mount --bind /run/cpuinfo /proc/cpuinfo"


def validate(model, tmp_path, *steps, machine=None):
    look = as_the_health_check_would(model, "g1")
    steps = [look if step == LOOK else step for step in steps]
    runner = on_machine(machine or healthy(model, "g1"), tmp_path, BARE_METAL, *steps)
    return runner("validate", model, "--local", "--as", "g1", "--json", "--timeout", 8)


# Each fault, with its code if that is not its name, and the device that it must name.
FAULTS = {
    "xid-fatal": "/dev/nvidia2",
    "xid-fatal-nvswitch xid-fatal": "0000:f0:00.0",
    "xid-serious": "/dev/nvidia2",
    "xid-job": "/dev/nvidia2",
    "xid-minor": "/dev/nvidia2",
    "xid-minor-contained xid-minor": "/dev/nvidia2",
    "pcie-replays": "/dev/nvidia2",
    "nvlink-errors": "/dev/nvidia2",
    "gpu-power-limit": "/dev/nvidia2",
    "gpu-stray-process": "/dev/nvidia2",
    "port-down": "mlx5_2:1",
    "port-down-adapter-gone port-down": None,
    "port-slow": "mlx5_2:1",
    "port-flapping": "mlx5_2:1",
    "port-errors": "mlx5_2:1",
    "port-degraded": "mlx5_2:1",
    "gpudirect-missing": None,
    "acs-on": "0000:1c:00.0",
    "mount-missing": "/run/scratch",
    "mount-unusable": "/run/scratch",
    "disk-full": "/run/scratch",
    "kernel-log-unreadable": "/dev/kmsg",
    "source-unreadable": None,
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_named_with_its_device_and_gone_when_mended(case, tmp_path):
    model, (fault, *_, code) = write_model(tmp_path, FIT), [*case.split(), case.split()[-1]]
    outcome = validate(model, tmp_path, LOOK, f"break {fault} 2")
    assert [(f["code"], f.get("device")) for f in outcome.findings] == [(code, FAULTS[case])]
    assert outcome.status == (CODES[code].severity == "error")
    after = validate(model, tmp_path, LOOK, f"break {fault} 2", LOOK, "mend")
    assert after.codes == ({code} if "nvswitch" in fault else set())  # which needs a reboot


def test_what_the_model_drains_for_is_an_error(tmp_path):
    asked = write_model(tmp_path, merged(FIT, {"health": {"drain_for": "gpu-hot"}}))
    findings = validate(asked, tmp_path, "break gpu-hot 1", "break gpu-slowdown 1").findings
    assert {f["code"]: f["severity"] for f in findings} == {
        "gpu-hot": "error",
        "gpu-slowdown": "warning",
    }
    assert CODES["gpu-hot"].drains == ON_REQUEST


def test_old_totals_and_spare_ports_are_no_fault(tmp_path):
    model = write_model(tmp_path, FIT)
    machine = healthy(
        write_model(
            tmp_path / "more", merged(FIT, {"nodes": {"gpu": {"infiniband": {"ports": 6}}}})
        ),
        "g1",
    )
    machine.ports[0].counters = {"counters/link_downed": 255, "counters/symbol_error": 9000}
    machine.ports[4].state, machine.ports[5].rate = "1: DOWN", 100
    assert validate(model, tmp_path, LOOK, machine=machine).findings == []


def test_a_third_return_of_a_fault_outlasts_the_reset_and_a_reboot(tmp_path):
    model, twice = write_model(tmp_path), [LOOK, *["break xid-fatal 1", LOOK, "mend", LOOK] * 2]
    assert validate(model, tmp_path, *twice).findings == []
    reboot = "!rm /run/clustergen-health-history.json; : > /dev/kmsg"
    outcome = validate(model, tmp_path, *twice, "break xid-fatal 1", LOOK, "mend", reboot)
    assert outcome.only("xid-recurring")["device"] == "/dev/nvidia1" and outcome.status == 1


def test_a_damaged_history_loses_no_fault(tmp_path):
    damage = """!echo '{"xids": [3' > /run/clustergen-health-history.json"""
    assert validate(write_model(tmp_path), tmp_path, "break xid-fatal 1", LOOK, damage).codes == {
        "xid-fatal"
    }


@pytest.mark.parametrize(
    ("reads", "failing", "later", "codes"),
    [
        ({"temperature_margin": 0}, {}, {}, {"gpu-hot"}),
        ({"temperature_margin": 9, "temperature": 90}, {}, {}, set()),
        ({"clock_reasons": 0x25}, {}, {}, set()),
        (
            {"clock_reasons": 0x80},
            {"nvmlDeviceGetCurrentClocksEventReasons": "13"},
            {},
            {"gpu-slowdown"},
        ),
        ({}, {"nvmlDeviceGetVbiosVersion": "999"}, {}, {"not-judged"}),
        ({}, {"nvmlDeviceGetVbiosVersion": "3", "nvmlDeviceGetTemperature": "3"}, {}, set()),
        (
            {"field91": 18, "field162": 0} | {f"field{n}_status": 3 for n in (38, 45, 52, 59)},
            {},
            {"field162": 1},
            {"nvlink-errors"},
        ),
    ],
    ids=str,
)
def test_old_and_new_cards_and_drivers(reads, failing, later, codes, tmp_path):
    model = write_model(tmp_path)
    machine = healthy(model, "g1")
    machine.cards[1].values.update(reads)
    machine.cards[1].failing = failing
    changes = [
        f"!sed -i 's/^{key} .*/{key} {n}/' /run/simulated/nvml/1" for key, n in later.items()
    ]
    outcome = validate(model, tmp_path, LOOK, *changes, machine=machine)
    assert (outcome.codes, outcome.status) == (codes, 0)


@pytest.mark.parametrize(
    "fault",
    [
        *("gpu-missing", "gpu-lost", "gpu-off-bus", "gpu-extra", "gpu-wrong-model"),
        *("device-file-missing", "driver-missing", "ecc-errors", "pcie-narrow", "vbios-skew"),
    ],
)
def test_a_fault_of_an_amd_card(fault, tmp_path):
    (finding,) = validate(write_model(tmp_path, AMD), tmp_path, f"break {fault} 130").findings
    assert finding["code"] == fault and "nvidia" not in str(finding).lower()
    devices = {
        "gpu-lost": "0000:1d:00.0",
        "gpu-extra": "/dev/dri/renderD132",
        "driver-missing": None,
    }
    assert finding.get("device") == devices.get(fault, "/dev/dri/renderD130")


def test_the_errors_of_an_mi300_are_in_other_files(tmp_path):
    model = write_model(tmp_path, "nodes: {gpu: {gpus: {mi300x: 2}}}")
    assert validate(model, tmp_path, "break ecc-errors 129").codes == {"ecc-errors"}
    assert validate(model, tmp_path, "!rm /run/simulated/pci/*/ras/*").codes == {"not-judged"}


def test_acs_is_left_to_rdma_topo_where_a_connectx_8_needs_it(tmp_path):
    folder = "/run/simulated/pci/0000:99:00.0"
    dma = f"!mkdir {folder}; echo 0x15b3 > {folder}/vendor; echo 0x2100 > {folder}/device"
    outcome = validate(write_model(tmp_path, FIT), tmp_path, "break acs-on 2", dma)
    assert outcome.codes == {"not-judged"} and "rdma_topo" in outcome.out


def test_a_dead_amd_card_is_left_out(tmp_path):
    whole = healthy(write_model(tmp_path, AMD), "g1")
    dead = {"exceptions": {"g1": {"reason": "RMA", "dead_gpus": whole.cards[1].pci}}}
    model = write_model(tmp_path, {"nodes": {"gpu": {"gpus": {"mi210": 4}}}} | dead)
    steps = ("break gpu-missing-at-boot 129", as_slurmd_would(model, "g1"))
    outcome = validate(model, tmp_path, *steps, machine=whole)
    assert outcome.findings == [] and outcome.json["exceptions"][0]["reason"] == "RMA"


def test_init_local_describes_amd_cards(tmp_path):
    runner = on_machine(healthy(write_model(tmp_path, AMD), "g1"), tmp_path, "!hostname box")
    assert runner("init", tmp_path / "site", "--local", "--json", expect=0).findings == []
    assert check(tmp_path / "site") == []
    assert runner("validate", tmp_path / "site", "--local", "--json", expect=0).findings == []
    found = open_site(tmp_path / "site").config.line_of["box"].declared
    assert (found.vendor, found.summary) == ("amd", "4 mi210")
