"""The baseline of `validate`: a script that prints what `validate` reads through pynvml.

`clush` runs it on each host. It uses the compiled pynvml that `apply` installed.
"""

import contextlib
import ctypes
import glob
import sys

sys.path += glob.glob("/usr/local/lib/clustergen/*-cpython*")  # noqa: PTH207

import pynvml

READINGS = """PciInfo MinorNumber UUID Name MemoryInfo MigMode RemappedRows CurrPcieLinkWidth
MaxPcieLinkWidth CurrentClocksEventReasons MarginTemperature EnforcedPowerLimit
PowerManagementDefaultLimit MaxPcieLinkGeneration TotalEnergyConsumption PersistenceMode
VbiosVersion Serial BoardPartNumber"""


def show(name, *arguments):
    with contextlib.suppress(pynvml.NVMLError):
        print(name, value := getattr(pynvml, f"nvmlDeviceGet{name}")(*arguments))
        return value


try:
    pynvml.nvmlInit()
except pynvml.NVMLError:  # the controller
    sys.exit()
print(pynvml.nvmlSystemGetDriverVersion())
for gpu in map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount())):
    for name in READINGS.split():
        show(name, gpu)
    show("CpuAffinity", gpu, 64)
    show("Temperature", gpu, 0)
    show("TotalEccErrors", gpu, 1, 0)
    show("FieldValues", gpu, [230, 91, 94, 38, 45, 52, 59])
    show("GpuFabricInfoV", gpu, ctypes.byref(pynvml.c_nvmlGpuFabricInfoV_t()))
    show("SramEccErrorStatus", gpu, ctypes.byref(pynvml.c_nvmlEccSramErrorStatus_v1_t()))
    for link in range(36):
        if (is_up := show("NvLinkState", gpu, link)) is None:
            break
        if is_up:
            show("NvLinkRemotePciInfo", gpu, link)
