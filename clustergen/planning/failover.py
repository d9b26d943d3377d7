"""What `apply` may change through a backup controller, while the primary is away.

The primary takes control back when it boots, on the files that it had.
"""

from collections.abc import Iterator

from clustergen.findings import Finding, error, warning
from clustergen.host.spec.observed import Observation
from clustergen.planning import changes
from clustergen.planning.plan import Plan
from clustergen.planning.running import Running
from clustergen.rendering.desired import Desired


def findings(desired: Desired, now: Running | None, is_upgrade: bool) -> Iterator[Finding]:
    primary, new = desired.groups["slurm_primary"][0], desired.site.config
    if desired.primary == primary:
        return
    message = f"{primary} does not answer, so this goes through the backup controller"
    fix = f"apply again once {primary} is back, as it will start on the files that it had"
    yield warning("backup-in-control", message, fix, nodes=[desired.primary])
    old = now.config if now else new
    ways_back = (changes.priced(one, new, old) for one in changes.of_files(new, old))
    risky = [change.difference.text for change in ways_back if change.drain.risks]
    if risky or is_upgrade:
        what = f"undo this and end jobs ({risky[0]})" if risky else "run the older Slurm"
        message = f"when {primary} comes back, it would {what}"
        fix = f"bring {primary} back first, or take it out of controllers"
        yield error("controller-unreachable", message, fix, nodes=[primary])


def without_primary(desired: Desired, seen: Observation) -> Plan:
    backups = (h for h in desired.groups["slurm_controllers"] if h in seen.hosts)
    serving = next((host for host in backups if "slurmctld" in seen.hosts[host].running), None)
    message = "the primary controller does not answer, so nothing can be planned"
    if serving:
        message += f"; the backup on {serving} runs, and takes over if slurmctld is away too"
    fix = "start the controller again, or set a new one up with `clustergen restore`"
    if serving and not desired.site.cluster.slurm.full_failover:
        fix += "; with slurm.full_failover, `apply` goes through the backup"
    problem = error("controller-unreachable", message, fix, nodes=[desired.primary])
    # The usual advice for a silent host, to mark it down, does not hold for a controller.
    silent = (f._replace(fix=fix) if f.nodes == (desired.primary,) else f for f in seen.silent)
    return Plan(findings=(problem,), silent=tuple(silent))
