from pathlib import Path
from typing import Annotated

from clustergen.cli.options import (
    AsJson,
    ClusterOrConf,
    SlurmVersion,
    SshConfig,
    Timeout,
    flag,
    option,
)
from clustergen.cli.results import finish, progress_bar, say
from clustergen.findings import BadUsage, counted


def _captures(arguments: list[str]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for node, _, file in (argument.partition("=") for argument in arguments):
        if not (node and file):
            fix = "write it like --capture gpu01=gpu01.xml"
            raise BadUsage.of("bad-usage", "--capture takes NODE=FILE", fix)
        files.setdefault(node, []).append(Path(file).expanduser())
    return files


def validate(
    cluster: ClusterOrConf = Path(),
    nodes: Annotated[
        str | None, option("HOSTLIST", "Check only these hosts or node groups.")
    ] = None,
    local: Annotated[bool, flag("--local", "Check only this machine, without SSH.")] = False,
    as_node: Annotated[
        str | None,
        option("NODE", "With --local, compare this machine with this node's declaration.", "--as"),
    ] = None,
    capture: Annotated[
        list[str] | None,
        option(
            "NODE=FILE",
            "Check a saved `nvidia-smi -q -x`, kernel log, or output of `dcgmi diag -j`, "
            "nccl-tests, nvbandwidth or gpu-burn. The option can be repeated.",
        ),
    ] = None,
    jobs: Annotated[
        bool, flag("--jobs", "Also submit test jobs, to check GPU confinement and QOS limits.")
    ] = False,
    deep: Annotated[
        bool,
        flag(
            "--deep", "Also run dcgmi, NCCL, copy and burn tests on idle nodes. A failure drains."
        ),
    ] = False,
    drain: Annotated[
        bool, flag("--drain", "Drain faulty nodes now, as their next health check would.")
    ] = False,
    fabric: Annotated[
        Path | None,
        option("FILE", "Compare only the topology, with a saved `ibnetdiscover`.", readable=False),
    ] = None,
    timeout: Timeout = 20,
    slurm_version: SlurmVersion = None,
    ssh_config: SshConfig = None,
    as_json: AsJson = False,
) -> None:
    """Compare the GPUs, CPUs and memory in cluster.yaml with the real hardware.

    Example: clustergen validate --nodes 'gpu[01-04]'
    """
    from clustergen.importer.handwritten import open_either
    from clustergen.validation import validate as work
    from clustergen.validation.deep import run_deep
    from clustergen.validation.exceptions import exceptions_in_force

    over_ssh = jobs or deep or drain or (nodes is not None and not fabric)
    if sum(map(bool, (local, capture, fabric, over_ssh))) > 1 or (as_node and not local):
        message = (
            "--local, --capture and --fabric cannot be combined with each other, "
            "or with options that need SSH; --as needs --local"
        )
        raise BadUsage.of("bad-usage", message, "run them as separate commands")
    site, more = open_either(cluster, slurm_version, ssh_config), {}
    if capture:
        verdict = work.validate_captures(site, _captures(capture))
    elif fabric:
        verdict = work.validate_fabric(site, fabric, nodes)
    elif local:
        verdict = work.validate_local(site, as_node, timeout)
    else:
        with progress_bar("probing") as progress:
            extras = work.Extras(cabling=True, drain=drain)
            verdict = work.validate(site, nodes, timeout, jobs, progress, extras)
    what = "the saved files of " if capture else "the cabling of " if fabric else ""
    summary = f"compared {what}{counted(len(verdict.nodes), 'node')} with the declaration"
    findings = verdict.findings
    if deep:
        tested = run_deep(site, verdict.nodes, drain, say)
        findings, more = [*findings, *tested.findings], {"tests": tested.tests}
        count = len({node for test in tested.tests for node in test["nodes"]})
        summary += f", and ran {counted(len(tested.tests), 'test')} on {count:,}"
        for line in () if as_json else tested.figures():
            print(line)
    exceptions = exceptions_in_force(
        site, verdict.nodes if local or capture else work.chosen_hosts(site, nodes)
    )
    for exception in () if as_json else exceptions:
        print(f"exception for {exception}")
    apart = f", with {counted(len(exceptions), 'exception')} in force" if exceptions else ""
    summary += apart if findings else f": all as declared{apart}"
    more["exceptions"] = [exception._asdict() for exception in exceptions]
    finish(findings, as_json, summary, nodes=verdict.nodes, **more)
