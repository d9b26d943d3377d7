"""The one test that needs real hardware. It only reads."""

import pytest

from clustergen import check
from clustergen.host.hardware.nvidia import nvml


@pytest.mark.gpu
def test_real_nvml_validates_what_it_discovered(tmp_path, cli):
    state = nvml.read(60)
    if state.error or not state.gpus or "Simulated" in (state.gpus[0].name or ""):
        pytest.skip(f"this machine has no real NVIDIA GPU (NVML: {state.error or 'none listed'})")
    assert all(gpu.uuid and gpu.pci and gpu.memory and gpu.minor is not None for gpu in state.gpus)
    cli("init", tmp_path, "--local", expect=0)
    assert [finding for finding in check(tmp_path) if finding.severity == "error"] == []
    print(
        state.driver,
        [gpu.name for gpu in state.gpus],
        cli("validate", tmp_path, "--local", expect=0).out,
    )
