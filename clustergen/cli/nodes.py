"""The commands that take nodes out of service and return them."""

from pathlib import Path
from typing import Annotated

import typer

from clustergen import hostlist
from clustergen.cli.options import AsJson, ClusterOption, Timeout, flag, option, seconds_of
from clustergen.cli.results import finish, say
from clustergen.findings import BadUsage

_Hosts = Annotated[str, typer.Argument(metavar="HOSTLIST", help="Nodes, or node groups.")]


def _reason(text: str) -> str:
    from clustergen.model.values import Mistake, line

    try:
        reason = line(text)
    except Mistake as mistake:
        raise BadUsage.of("bad-usage", f"--reason {mistake.problem}", mistake.fix) from None
    if not reason or reason.startswith("clustergen") or reason == "Not responding":
        message = (
            "--reason is empty, or looks like a reason that clustergen or Slurm clears by itself"
        )
        raise BadUsage.of(
            "bad-usage",
            message,
            "give a reason that does not start with 'clustergen' and is not 'Not responding'",
        )
    return reason


def drain(
    hosts: _Hosts,
    reason: Annotated[str, option("TEXT", "The reason, which `status` and sinfo show.")],
    cluster: ClusterOption = Path(),
    wait: Annotated[
        bool, flag("--wait", "Wait until the running jobs on these nodes have ended.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Drain nodes: they take no new jobs, and their running jobs finish.

    Example: clustergen drain gpu03 --reason 'replacing a fan' --wait
    """
    from clustergen.host.spec.job_risks import described
    from clustergen.model.loader import open_site
    from clustergen.operations import drain_and_resume

    why = _reason(reason)
    done = drain_and_resume.drain(open_site(cluster), hosts, why, wait, say)
    rest = f"jobs {described(done.jobs)} run on" if done.jobs else "no job runs there"
    summary = f"drained {hostlist.fold(done.nodes)}; {rest}" if done.nodes else "drained no node"
    jobs = [{"id": job.id, "user": job.user, "ends": job.ends or None} for job in done.jobs]
    finish(done.findings, as_json, summary, nodes=done.nodes, jobs=jobs)


def resume(
    hosts: _Hosts,
    cluster: ClusterOption = Path(),
    forget_faults: Annotated[
        bool,
        flag(
            "--forget-faults",
            "First clear the node's record of faults, and do not repeat a failed deep test.",
        ),
    ] = False,
    timeout: Timeout = 20,
    as_json: AsJson = False,
) -> None:
    """Check drained or down nodes, and return the healthy ones to service.

    Example: clustergen resume gpu03
    """
    from clustergen.model.loader import open_site
    from clustergen.operations import drain_and_resume

    done = drain_and_resume.resume(open_site(cluster), hosts, forget_faults, timeout, say)
    nothing = "resumed no node" if done.findings else "none of these nodes is drained or down"
    summary = f"resumed {hostlist.fold(done.nodes)}" if done.nodes else nothing
    finish(done.findings, as_json, summary, nodes=done.nodes)


def reboot(
    hosts: _Hosts,
    cluster: ClusterOption = Path(),
    reason: Annotated[
        str, option("TEXT", "The reason, which `status` and sinfo show.")
    ] = "an admin asked for it",
    batch: Annotated[
        int, option("NODES", "How many nodes may be out of service at once.", min=1)
    ] = 1,
    deadline: Annotated[
        str, option("TIME", "How long to wait for a node's jobs before skipping that node.")
    ] = "unlimited",
    boot_time: Annotated[str, option("TIME", "How long a node may take to come back.")] = "30m",
    run: Annotated[
        str | None, option("COMMAND", "Run this as root on each drained node, before its reboot.")
    ] = None,
    if_needed: Annotated[
        bool,
        flag("--if-needed", "Reboot only the nodes whose kernel, driver or packages ask for it."),
    ] = False,
    timeout: Timeout = 20,
    as_json: AsJson = False,
) -> None:
    """Reboot nodes between jobs, a few at a time, and resume each once it validates.

    Example: clustergen reboot 'gpu[01-04]' --batch 2 --reason 'new kernel'
    """
    from clustergen.model.loader import open_site
    from clustergen.operations import rolling_reboot

    if run is not None and not run.strip():
        raise BadUsage.of("bad-usage", "--run is empty", "give a command, or leave --run out")
    waits = seconds_of("--deadline", deadline), seconds_of("--boot-time", boot_time)
    roll = rolling_reboot.Roll(_reason(reason), batch, *waits, timeout, run, if_needed)
    done = rolling_reboot.reboot(open_site(cluster), hosts, roll, say)
    summary = f"rebooted {hostlist.fold(sorted(done.nodes, key=hostlist.natural)) or 'no node'}"
    finish(done.findings, as_json, summary, nodes=done.nodes)


def repair(hosts: _Hosts, cluster: ClusterOption = Path(), as_json: AsJson = False) -> None:
    """Wait for the nodes' jobs, reset their GPUs or else reboot, check them, and resume them.

    Example: clustergen repair gpu03
    """
    from clustergen.model.loader import open_site
    from clustergen.operations import repair as repairing

    done = repairing.repair(open_site(cluster), hosts, say)
    summary = f"repaired {hostlist.fold(sorted(done.nodes, key=hostlist.natural)) or 'no node'}"
    finish(done.findings, as_json, summary, nodes=done.nodes)
