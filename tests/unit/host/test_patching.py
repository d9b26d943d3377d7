import pytest

from clustergen.host.agents import patching
from clustergen.host.core.programs import Result
from clustergen.host.spec.hardware_facts import HardwareFacts, Host, Nvml
from clustergen.model.loader import open_site
from clustergen.slurm.expectations import expectations
from clustergen.validation.hardware import compare_nodes
from tests.support.sites import write_model

OLD, NEW = "6.1.0-9-amd64", "6.1.0-10-amd64"


@pytest.mark.parametrize(
    ("installed", "answers", "need", "without_driver"),
    [
        ([OLD], {"modinfo": "550.1"}, "", ""),
        ([], {}, "", ""),
        ([OLD, NEW], {"modinfo": "550.1"}, f"has {NEW}", ""),
        ([OLD, NEW], {}, f"has {NEW}", NEW),
        ([OLD, NEW], {"grubby": f"/boot/vmlinuz-{OLD}\n"}, "", ""),
        ([OLD], {"modinfo": "560.2"}, "driver 550.1, and has 560.2", ""),
    ],
)
def test_what_the_next_boot_brings(installed, answers, need, without_driver, tmp_path, monkeypatch):
    for name in installed:
        (tmp_path / f"vmlinuz-{name}").touch()
        (tmp_path / name).mkdir()
        module = "nvidia-current-uvm" if "modinfo" in answers else "nvidiafb"
        (tmp_path / name / "modules.dep").write_text(f"updates/dkms/{module}.ko.xz: other.ko\n")
    monkeypatch.setattr(patching, "_MODULES", tmp_path)
    (tmp_path / "version").write_text("550.1\n")
    monkeypatch.setattr(patching, "_BOOT", tmp_path)
    monkeypatch.setattr(patching, "_ASKED_BY_A_PACKAGE", tmp_path / "reboot-required")
    monkeypatch.setattr(patching, "_LOADED_DRIVER", str(tmp_path / "version"))
    monkeypatch.setattr(patching.kernels, "running", lambda: OLD)
    monkeypatch.setattr(patching, "run", lambda name, *_: Result(0, answers.get(name, ""), ""))
    boot = patching.next_boot()
    assert boot.need.endswith(need) and bool(boot.need) == bool(need)
    assert boot.kernel_without_driver == without_driver


def test_validate_names_the_node_whose_kernel_differs_from_its_groups(tmp_path):
    config = open_site(write_model(tmp_path, "nodes: {gpu: {hosts: 'g[1-3]'}}")).config
    host = Host("", [[0]], 1, None, {}, {}, 0, {}, None, True, None)
    kernels = {"g1": NEW, "g2": OLD, "g3": NEW}
    seen = {name: HardwareFacts(Nvml(), host._replace(kernel=own)) for name, own in kernels.items()}
    (found,) = (
        f for f in compare_nodes(list(expectations(config)), seen) if f.code == "kernel-skew"
    )
    assert (found.nodes, found.message) == (
        ("g2",),
        f"kernel {OLD}, where 2 of its group run {NEW}",
    )
