"""Which NVIDIA driver runs on this node, and whether clustergen installed it."""

from importlib.util import find_spec

from clustergen.findings import Refused
from clustergen.host.core import state
from clustergen.host.hardware import sysfs
from clustergen.host.hardware.nvidia import nvml
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.hardware_facts import Nvml

INSTALLED_BY_US = state.STATE / "driver-installed.json"


def after_reading(reading: Nvml) -> DriverFacts:
    """NVML is read first, because that loads a module which is installed."""
    return DriverFacts(sysfs.loaded_module(), reading.error, INSTALLED_BY_US.exists())


def present(timeout: float = 60) -> DriverFacts:
    if not find_spec("pynvml"):  # the collection was installed without it
        message = "NVML cannot be read: the machine that runs Ansible has no pynvml to send"
        raise Refused.of("missing-program", message, "there, run `pip install nvidia-ml-py`")
    return after_reading(nvml.read(timeout))
