"""The CPUs and the memory of a job that names none: an even share of a node."""

from clustergen.model.lowering.draft import Draft, Lowering
from clustergen.model.scheduling import Partition
from clustergen.slurm.config import GpuDefaults, NodeLine, Record


def _cpus_per_gpu(line: NodeLine) -> int:
    layout = line.layout
    share = line.usable_cpus // line.amount("gpu")
    whole_cores = share - share % max(layout.cpus // layout.cores, 1)
    return whole_cores or share or 1


def add(work: Lowering, draft: Draft, partition: Partition, lines: list[NodeLine]) -> None:
    shares = [_cpus_per_gpu(line) for line in lines if line.amount("gpu") > 0]
    if shares and not work.passes("DefCpuPerGPU"):
        draft.default("DefCpuPerGPU", min(*shares, partition.max_cpus_per_node or shares[0]))
    draft.field("DefCpuPerGPU", partition.cpus_per_gpu, "cpus_per_gpu")
    if lines and not work.passes("DefMemPerCPU", "DefMemPerNode", "DefMemPerGPU"):
        draft.default("DefMemPerCPU", min(map(memory_per_cpu, lines)))
    draft.field("DefMemPerCPU", partition.memory_per_cpu, "memory_per_cpu")
    draft.field("DefMemPerGPU", partition.memory_per_gpu, "memory_per_gpu")


def memory_per_cpu(line: NodeLine) -> int:
    return max(line.usable_memory // line.layout.cpus, 1)


def add_those_by_type(work: Lowering, record: Record, lines: list[NodeLine]) -> None:
    """Slurm has one default for a partition, which must fit its poorest node.

    A job that names its GPU's type can only run on the nodes that have it, and gets their share.
    """
    if not work.production or work.passes("JobSubmitPlugins"):
        return

    def ours(key: str) -> int | None:
        setting = record.get(key)
        return int(setting.value) if setting and not setting.place else None

    usual_cpus, usual_memory = ours("DefCpuPerGPU"), ours("DefMemPerCPU")
    others = ("MaxMemPerCPU", "MaxMemPerNode", "DefMemPerGPU")
    if work.passes(*others) or any(key in record for key in others):
        usual_memory = None
    having: dict[str, list[NodeLine]] = {}
    for line in lines:
        for kind in (gres.type for gres in line.gres if gres.name == "gpu" and gres.type):
            having.setdefault(kind, []).append(line)
    for kind, own in having.items():
        cpus = min(map(_cpus_per_gpu, own))
        cpus, memory = (
            min(cpus, record.number("MaxCPUsPerNode") or cpus),
            min(map(memory_per_cpu, own)),
        )
        found = GpuDefaults(
            cpus if usual_cpus and cpus > usual_cpus else None,
            memory if usual_memory and memory > usual_memory else None,
        )
        if any(found):
            work.config.gpu_defaults.setdefault(record.name, {})[kind] = found
