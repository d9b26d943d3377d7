"""Each fault, injected through the simulated library and sysfs, against `validate --local`."""

import pytest

from clustergen import check
from clustergen.lab.host.machine import FAULTS, MIG_FAULTS
from clustergen.model.loader import open_site
from tests.support.machines import as_slurmd_would, healthy, on_machine
from tests.support.sites import INVENTORIES, SITES, write_model

HGX, BRIDGED, MIG = ("h100-pair", "hgx1"), ("department", "amp01"), ("institute", "mig01")
# These need more of a declaration, a history or a running cluster.
ELSEWHERE = (
    *("port-", "mount-", "disk-", "deep-", "acs-", "cabling-", "gpudirect-", "gpu-stray"),
    *("source-", "kernel-log", "pcie-replays", "nvlink-errors"),
)
# The node, the GPU's minor, and every code that must follow if it is not the fault's own name.
CASES = {
    **dict.fromkeys((fault for fault in FAULTS if not fault.startswith(ELSEWHERE)), (HGX, 5)),
    **dict.fromkeys(MIG_FAULTS, (MIG, 1)),
    "gpu-missing-at-boot": (HGX, 5, "gpu-missing"),
    "gpu-missing-nvml-down": (HGX, 5, "gpu-missing", "nvml-failed"),
    "gpu-off-bus-nvml-down": (HGX, 5, "gpu-off-bus", "nvml-failed"),
    "gpu-off-bus-calls-fail": (HGX, 5, "gpu-off-bus"),
    "gpu-off-bus-calls-hang": (HGX, 5, "gpu-off-bus"),
    "gpu-needs-reset-by-reboot": (HGX, 5, "gpu-needs-reset"),
    "gpu-needs-reset-calls-fail": (HGX, 5, "gpu-needs-reset"),
    "nvlink-down-all": (HGX, 5, "nvlink-down"),
    "gpu-wrong-memory": (BRIDGED, 1),
    "gpu-wrong-links": (BRIDGED, 1),
    "gpu-affinity-partial": (MIG, 2),
    "nvml-timeout-at-start": (HGX, 5, "nvml-timeout"),
    "nvml-failed-at-start": (HGX, 5, "nvml-failed"),
}
# These two need unlike cards, and several nodes.
del CASES["gpu-wrong-minor"], CASES["driver-skew"]
OF_THE_NODE = (
    "driver-",
    "cpu-",
    "memory-",
    "uvm-",
    "fabric-manager",
    "nvml-timeout-at",
    "nvml-failed-at",
    "gpu-extra",
    "gpu-missing-at",
)


def validate(model, node, tmp_path, *steps, machine=None, options=()):
    prepared = [as_slurmd_would(model, node)] if "mig" in node else []
    runner = on_machine(machine or healthy(model, node), tmp_path, *prepared, *steps)
    return runner("validate", model, "--local", "--as", node, "--json", "--timeout", 2, *options)


@pytest.mark.parametrize("fault", CASES)
def test_a_fault_gets_its_own_code_and_names_the_device(fault, tmp_path):
    (site, node), minor, *codes = CASES[fault]
    outcome = validate(INVENTORIES / site, node, tmp_path, f"break {fault} {minor}")
    assert outcome.codes == set(codes or [fault]), outcome.out
    finding = outcome.findings[0]
    assert outcome.status == (finding["severity"] == "error")
    assert finding["nodes"] == [node] and finding["fix"]
    if not fault.startswith(OF_THE_NODE):
        assert finding["device"] == f"/dev/nvidia{minor}"
        card = healthy(INVENTORIES / site, node).cards[minor]
        assert "gpu-missing" in fault or f"PCI {card.pci}, {card.uuid}" in finding["message"]


@pytest.mark.parametrize("site", SITES)
def test_healthy_nodes_of_every_site_get_no_finding(site, tmp_path):
    for line in open_site(INVENTORIES / site).config.nodes:
        assert validate(INVENTORIES / site, line.hosts[0], tmp_path).findings == []


def test_a_device_file_that_belongs_to_another_card(tmp_path):
    model = write_model(tmp_path, "nodes: {gpu: {gpus: {t4: 1, l4: 1}}}")
    findings = validate(model, "g1", tmp_path, "break gpu-wrong-minor 0").findings
    assert [(f["code"], f["device"]) for f in findings] == [
        ("gpu-wrong-minor", f"/dev/nvidia{n}") for n in (0, 1)
    ]
    assert "declared as t4 and belongs to a Simulated NVIDIA L4" in findings[0]["message"]


def test_one_bad_device_hides_no_other_and_hangs_cost_one_timeout(tmp_path):
    steps = (
        "nvml-timeout 0",
        "nvml-timeout 1",
        "nvml-timeout 2",
        "gpu-lost 3",
        "nvml-failed 4",
        "ecc-errors 4",
        "pcie-narrow 7",
    )
    outcome = validate(
        INVENTORIES / "h100-pair", "hgx1", tmp_path, *(f"break {step}" for step in steps)
    )
    assert {f"{f['code']} {f['device'][-1]}" for f in outcome.findings} == set(steps)
    assert outcome.status == 1


@pytest.mark.parametrize(
    ("reads", "failing", "codes"),
    [
        ({"field230_status": 3}, {}, []),
        ({"field230_status": 2}, {}, []),
        ({}, {"nvmlDeviceGetFieldValues": "2"}, []),
        ({}, {"nvmlDeviceGetFieldValues": "13"}, []),
        ({"field230_status": 3, "field226": 0, "field227": 0}, {}, []),
        ({"field230_status": 3, "field226": 1, "field227": 0}, {}, ["gpu-needs-reset"]),
        ({"field230_status": 3, "field226": 0, "field227": 1}, {}, ["gpu-needs-reset"]),
        ({"field230_status": 999}, {}, ["nvml-unreadable"]),
        ({"field230_status": 999}, {"nvmlDeviceGetTotalEccErrors": "999"}, ["nvml-failed"] * 2),
        ({"field230_status": 16}, {}, ["gpu-needs-reset"]),
        ({}, {"every_call": "16"}, ["gpu-needs-reset"]),
        ({"recovery": 4}, {}, ["gpu-needs-reset"]),
        ({"recovery": 99}, {}, ["gpu-needs-recovery"]),
        (
            {"recovery": 1},
            {"nvmlDeviceGetMemoryInfo": "hang"},
            ["gpu-needs-reset", "nvml-timeout"],
        ),
    ],
    ids=str,
)
def test_the_recovery_action_on_old_new_and_failing_drivers(reads, failing, codes, tmp_path):
    model = write_model(tmp_path)
    machine = healthy(model, "g1")
    machine.cards[1].values.update(reads)
    machine.cards[1].failing = failing
    findings = validate(model, "g1", tmp_path, machine=machine).findings
    assert [(f["code"], f["device"]) for f in findings] == [(c, "/dev/nvidia1") for c in codes]


@pytest.mark.parametrize("declared", ["true", "false"])
@pytest.mark.parametrize("fault", [None, "nvlink-down-all", "fabric-not-ready"])
def test_a_gb200_whose_switches_are_in_other_trays(declared, fault, tmp_path):
    group = "nodes: {gpu: {gpus: {gb200: 4}, nvswitch: FLAG}}"
    machine = healthy(write_model(tmp_path, group.replace("FLAG", "true")), "g1")
    model = write_model(tmp_path, group.replace("FLAG", declared))
    steps = [f"break {fault} 2"] if fault else []
    findings = validate(model, "g1", tmp_path, *steps, machine=machine).findings
    due = [(fault.removesuffix("-all"), "/dev/nvidia2")] if fault else []
    assert [(f["code"], f.get("device")) for f in findings] == due


def test_a_recovery_action_that_cannot_be_read_does_not_block_mig(tmp_path):
    model, node = INVENTORIES / MIG[0], MIG[1]
    machine = healthy(model, node)
    machine.cards[1].values["field230_status"] = 999
    assert validate(model, node, tmp_path, machine=machine).codes == {"nvml-unreadable"}


def test_mig_suspends_the_registration_with_the_fabric_and_that_is_no_fault(tmp_path):
    gpus = [{"type": "h100", "mig": {"3g.40gb": 2}}, {"type": "h100", "count": 3}]
    model = write_model(tmp_path, {"nodes": {"gpu": {"gpus": gpus, "nvswitch": True}}})
    assert validate(model, "g1", tmp_path, as_slurmd_would(model, "g1")).findings == []


def test_no_library_at_all(tmp_path):
    outcome = validate(write_model(tmp_path), "g1", tmp_path, "!unset LD_LIBRARY_PATH")
    assert "libnvidia-ml.so.1 is not installed" in outcome.only("driver-missing")["message"]


def test_a_mismatch_names_both_versions(tmp_path):
    message = validate(write_model(tmp_path), "g1", tmp_path, "break driver-mismatch").findings[0][
        "message"
    ]
    assert "library 550.163.01, loaded module 550.54.15" in message


@pytest.mark.parametrize(("spare", "code"), [(-1, "memory-low"), (0, "memory-no-margin")])
def test_real_memory_at_the_boundary(spare, code, tmp_path):
    model = write_model(tmp_path, "nodes: {gpu: {real_memory: 32100M}}")
    machine = healthy(model, "g1")
    machine.memory = 32100 + spare
    assert validate(model, "g1", tmp_path, machine=machine).codes == {code}


def test_exceptions(tmp_path):
    whole = healthy(write_model(tmp_path), "g1")
    exception = {"reason": "RMA", "dead_gpus": whole.cards[1].pci, "waive": "pcie-narrow"}
    model = write_model(tmp_path, {"exceptions": {"g1": exception}})

    def codes(*faults):
        steps = (*(f"break {fault}" for fault in faults), as_slurmd_would(model, "g1"))
        outcome = validate(model, "g1", tmp_path, *steps, machine=whole)
        return outcome.status, outcome.codes

    assert codes("gpu-lost 1", "pcie-narrow 0") == (0, set())
    assert codes("gpu-missing-at-boot 1") == (0, set())
    assert codes() == (0, {"exception-recovered"})
    assert codes("gpu-lost 1", "gpu-lost 2") == (1, {"gpu-lost"})
    write_model(tmp_path, {"exceptions": {"g1": {**exception, "until": "2020-01-01"}}})
    assert codes("gpu-lost 1") == (0, {"exception-expired"})


def test_a_dead_card_must_have_no_mig_instances(tmp_path):
    gpus = {"nodes": {"gpu": {"gpus": [{"type": "a100", "count": 2, "mig": {"3g.40gb": 2}}]}}}
    sound = write_model(tmp_path / "sound", gpus)
    whole, arranged = healthy(sound, "g1"), as_slurmd_would(sound, "g1")
    dead = {"reason": "RMA", "dead_gpus": whole.cards[0].pci, "waive": "exception-recovered"}
    model = write_model(tmp_path, gpus | {"exceptions": {"g1": dead}})
    assert "mig-layout" in validate(model, "g1", tmp_path, arranged, machine=whole).codes
    again = as_slurmd_would(model, "g1")
    assert validate(model, "g1", tmp_path, arranged, again, machine=whole).codes == set()


def test_local_needs_no_root(tmp_path):
    model = write_model(tmp_path)
    runner = on_machine(healthy(model, "g1"), tmp_path, "break ecc-errors 1")
    # The one capability lets the user read this checkout, wherever it is.
    reader = ("--inh-caps=+dac_override", "--ambient-caps=+dac_override")
    runner.prefix += ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *reader)
    assert runner("validate", model, "--local", "--as", "g1", "--json", expect=1).codes == {
        "ecc-errors"
    }


@pytest.mark.parametrize(
    ("site", "node"), [HGX, BRIDGED, MIG, ("department", "rtx01"), ("institute", "cpu01")]
)
def test_init_local_describes_the_machine_and_then_validates(site, node, tmp_path):
    model = INVENTORIES / site
    runner = on_machine(
        healthy(model, node), tmp_path, "!hostname box", as_slurmd_would(model, node)
    )
    assert runner("init", tmp_path / "site", "--local", "--json", expect=0).findings == []
    assert check(tmp_path / "site") == []
    assert runner("validate", tmp_path / "site", "--local", "--json", expect=0).findings == []
    found, declared = (
        open_site(path).config.line_of[name].declared
        for path, name in ((tmp_path / "site", "box"), (model, node))
    )
    assert [(c.minor, c.links, c.mig, c.socket, c.product) for c in found.cards] == [
        (c.minor, c.links, c.mig, c.socket, c.product) for c in declared.cards
    ]
    assert found.nvswitch == declared.nvswitch
