"""The commands of the guide's job scripts for MPI, PyTorch and containers, each with its title."""

from collections.abc import Iterator

from clustergen.model.cluster import Cluster

# A fixed address and rank need no guess by a node of whether it is the first.
_TORCHRUN = """\
export FIRST=$(scontrol show hostnames | head -n 1) PORT=$((20000 + SLURM_JOB_ID % 10000))
# One torchrun on each node starts a process for each GPU. `torchrun` is short for this module.
srun --mpi=none sh -c 'python3 -m torch.distributed.run \\
    --nnodes="$SLURM_NNODES" --node-rank="$SLURM_NODEID" \\
    --master-addr="$FIRST" --master-port="$PORT" \\
    --nproc-per-node="${SLURM_GPUS_ON_NODE:-1}" train.py'"""
_ANY_IMAGE = "REGISTRY/IMAGE:TAG"


def across_nodes(cluster: Cluster) -> Iterator[tuple[str, str]]:
    if cluster.mpi:
        yield "MPI", "srun --mpi=pmix ./program    # built with mpicc; one rank for each task"
        yield "PyTorch on several nodes", _TORCHRUN


def in_containers(cluster: Cluster) -> Iterator[tuple[str, str]]:
    containers, image = cluster.containers, cluster.containers.image or _ANY_IMAGE
    is_archive, is_sif = image.endswith(".tar"), image.endswith(".sif")
    of_a_registry = _ANY_IMAGE if image.startswith("/") else image
    if containers.podman:
        source = f"docker-archive:{image}" if is_archive else of_a_registry
        run = f'podman run --rm --volume "$PWD:$PWD" --workdir "$PWD" {source} python3 train.py'
        yield "A container, with Podman", run
    if containers.apptainer:
        source = (
            image if is_sif else f"docker-archive:{image}" if is_archive else f"docker://{image}"
        )
        yield "A container, with Apptainer", f"apptainer exec --nv {source} python3 train.py"
    if containers.pyxis:
        source = of_a_registry.replace("/", "#", 1)
        yield "A container, with pyxis", f"srun --container-image='{source}' python3 train.py"
