"""Open MPI on a host."""

from collections.abc import Iterator

from clustergen.findings import Finding, error
from clustergen.host.system import membership


def has_pmix(settings: None, secrets: object = None) -> Iterator[Finding]:
    if membership.has_plugin("gres_gpu") and not membership.has_plugin("mpi_pmix*"):
        fix = "remove mpi from the model, or build Slurm with `clustergen build-slurm`"
        yield error("plugin-missing", "this Slurm was built without PMIx", fix)
