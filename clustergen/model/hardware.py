"""Node groups, their GPUs, and the exceptions of single hosts."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from clustergen import hostlist
from clustergen.host.spec.node_spec import AMD, NVIDIA, pci_address
from clustergen.model import values as v
from clustergen.model.health import MeasuredTest, Ports
from clustergen.model.provisioning import DriverOrVersion
from clustergen.slurm.config import parse_count

MAX_GPUS = 64  # cards in one node

_Minor = Annotated[int, v.whole(0, 254)]  # 255 is /dev/nvidiactl
_Cpus = Annotated[int, v.whole(1, 65533)]
_Profile = Annotated[
    str, v.matching(r"[1-8]g\.[0-9]{1,3}gb", "a MIG profile", "write it like 1g.10gb")
]


class GpuType(v.Section):
    product: v.Line | None = v.unset(
        "Whole words of the name that NVML reports. Without one, any card passes."
    )
    memory: v.Size | None = v.unset("Compared with the card where it is given.")
    type: v.Name | None = v.unset(
        "Slurm's Type, if it is not this type's name. Default: the type's name."
    )
    billing: v.Weight | None = v.unset("What one costs in fair-share, in CPUs.")
    vendor: Annotated[str, *v.choice(NVIDIA, AMD)] | None = v.unset(
        "Who makes the card. Default: amd for an Instinct, else nvidia."
    )


def _minors(value: object) -> object:
    if not isinstance(value, str | int):
        return value
    try:
        return hostlist.expand(f"[{value}]")[: MAX_GPUS + 1]
    except hostlist.HostlistError as problem:
        raise v.Mistake(str(problem), "write it like 0-3 or [2, 3, 0, 1]") from None


class GpuSet(v.Section):
    """GPUs of one node that are alike. Sets are listed in PCI order."""

    type: v.Name | None = v.unset("A name under gpu_types, or a built-in one.")
    count: Annotated[int, v.whole(1, MAX_GPUS)] | None = v.unset(
        "How many such cards a node has. Default: one for each of minors, or 1."
    )
    minors: Annotated[
        list[_Minor], BeforeValidator(_minors, json_schema_input_type=str | int | list[int])
    ] = v.optional(
        list, "The N of /dev/nvidiaN, or of AMD's /dev/dri/renderDN. Default: the next free."
    )
    socket: v.Whole | None = v.unset(
        "The CPU socket to which these GPUs are attached, counted from 0."
    )
    mig: dict[_Profile, Annotated[int, v.whole(1, 8)]] = v.optional(
        dict, "The MIG instances of each card: {1g.10gb: 7}."
    )
    shards: Annotated[int, v.whole(1, 1024)] | None = v.unset(
        "How many jobs may share each card, as gres/shard."
    )
    mps: Annotated[int, v.whole(1, 100_000)] | None = v.unset(
        "gres/mps units of each card, usually 100."
    )

    @property
    def size(self) -> int:
        return self.count or len(self.minors) or 1


def _gpu_sets(value: object) -> object:
    if isinstance(value, dict):
        if "type" in value or "count" in value:
            return [value]
        return [
            {"type": name, **(item if isinstance(item, dict) else {"count": item})}
            for name, item in value.items()
        ]
    if isinstance(value, str | int):
        if not str(value).isdigit():
            raise v.Mistake(f"{v.shown(str(value))} is no list of GPUs", "write it like {a100: 4}")
        return [{"count": value}] if str(value).strip("0") else []
    return value


def _gres_count(value: object) -> int:
    text = v.scalar(value, "4")
    count = parse_count(text)
    if not count or count >= 2**63:
        raise v.Mistake(f"{v.shown(text)} is not a count", "write it like 4 or 10G")
    return count


class OtherGres(v.Section):
    count: Annotated[int, v.parsed(_gres_count, "integer")] | None = v.unset(
        "How much of it a node has. Default: one for each file, or 1."
    )
    type: v.Name | None = v.unset("The resource's Type in Slurm.")
    files: Annotated[list[v.HostPath], v.or_scalar(list[str])] = v.optional(
        list, "Device files, to which jobs are then confined."
    )

    @classmethod
    def long_form(cls, value: object) -> object:
        return {"count": value} if isinstance(value, str | int) else value


_Short = v.short_form(OtherGres | int | str)
_LinkRow = Annotated[list[Annotated[int, v.whole(-1, 1023)]], v.or_scalar(list[int])]


class NodeGroup(v.Section):
    """Compute nodes with the same hardware."""

    hosts: v.Hosts | None = v.unset("A hostlist. Default: the group's own name.")
    sockets: _Cpus | None = v.unset(
        "How many sockets a node has, as `slurmd -C` prints it. "
        "Default: one for each of `cpus`, or 1."
    )
    cores_per_socket: _Cpus | None = v.unset(
        "How many cores a socket has, as `slurmd -C` prints it. Default: 1."
    )
    threads_per_core: _Cpus | None = v.unset(
        "How many threads a core has, as `slurmd -C` prints it. Default: 1."
    )
    cpus: _Cpus | None = v.unset(
        "How many CPUs a node has. It is needed only where the layout is left out. "
        "Default: all threads of the layout."
    )
    memory: v.Size | None = v.unset("The installed memory. Slurm is offered 95% of it.")
    real_memory: v.Size | None = v.unset(
        "The exact memory that Slurm may give to jobs. Default: 95% of `memory`."
    )
    gpus: Annotated[
        list[GpuSet],
        BeforeValidator(
            _gpu_sets, json_schema_input_type=int | dict[str, int | GpuSet] | GpuSet | list[GpuSet]
        ),
    ] = v.optional(list, "{a100: 4}, a bare count, or a list of GPU sets.")
    links: list[_LinkRow] = v.optional(
        list, "NVLinks between the GPUs: one row each, -1 for itself."
    )
    nvswitch: v.Flag = v.optional(False, "The GPUs need Fabric Manager (HGX, DGX).")
    driver: DriverOrVersion | None = v.unset(
        "This group's driver, if it differs from the cluster's. Default: the cluster's."
    )
    autodetect: v.Flag = v.optional(False, "Use AutoDetect=nvml. MIG always does.")
    reserved_cores_per_gpu: Annotated[int, v.whole(1, 1024)] | None = v.unset(
        "Cores that only GPU jobs may use. Needs sockets, and Slurm 24.05."
    )
    gres: dict[v.Name, Annotated[OtherGres, _Short]] = v.optional(
        dict, "Other generic resources: {scratch: 2T}."
    )
    power_limit: Annotated[int, v.whole(1, 10_000)] | None = v.unset(
        "Of each GPU, in watts. It is checked, and not set."
    )
    infiniband: Ports | None = v.unset("The InfiniBand ports that each node must have.")
    roce: Ports | None = v.unset("The RDMA ports on Ethernet that each node must have.")
    gpudirect: v.Flag = v.optional(False, "Check that GPUDirect RDMA can work.")
    mounts: Annotated[list[v.HostPath], v.or_scalar(list[str])] = v.optional(
        list, "Where a file system must be mounted, and answer."
    )
    free_disk: dict[v.HostPath, v.Size] = v.optional(
        dict, "The least free space, by path: {/tmp: 50G}."
    )
    floors: dict[MeasuredTest, v.Weight] = v.optional(
        dict, "For --deep: the least of each test, in GB/s or Gflop/s."
    )
    features: v.Names = v.optional(list, "The words that a job can ask for with `--constraint`.")
    weight: v.Whole | None = v.unset("Nodes of lower weight are used first. Default: 1.")
    managed: v.Flag = v.optional(
        True, "false if the nodes are imaged by other means. `apply` then does not change them."
    )
    conf: v.Conf = v.optional(dict, "Any other key of a NodeName line.")
    gres_conf: list[v.Conf] | None = v.unset(
        "Its lines of gres.conf, in place of those that gpus and gres would give."
    )


def _pci(value: object) -> str:
    text = v.scalar(value, "0000:86:00.0")
    address = pci_address(text)
    if not address:
        raise v.Mistake(f"{v.shown(text)} is not a PCI address", "write it like 0000:86:00.0")
    return address


class DeadGpu(v.Section):
    pci: Annotated[str, v.parsed(_pci)] = Field(
        description="The card's PCI address, as `validate` or lspci prints it."
    )
    minor: _Minor | None = v.unset(
        "Its minor in the group's declaration. Needed if the GPUs differ."
    )

    @classmethod
    def long_form(cls, value: object) -> object:
        return {"pci": value} if isinstance(value, str) else value


class HostException(v.Section):
    """How one host differs from its group, while it stays in the group and its partitions."""

    reason: v.Line = Field(
        description="The reason. It is shown in findings, and by sinfo if the host is down."
    )
    until: v.Date | None = v.unset("After this date the exception is a warning.")
    real_memory: v.Size | None = v.unset("What Slurm is offered on this host.")
    down: v.Flag = v.optional(False, "Out for repair: drained, and never contacted.")
    waive: v.Names = v.optional(list, "The codes of findings to ignore on this host.")
    dead_gpus: Annotated[list[DeadGpu], v.or_scalar(list[str | DeadGpu])] = v.optional(
        list, "PCI addresses of GPUs to leave out."
    )
