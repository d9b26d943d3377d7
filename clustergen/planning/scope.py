"""What `--nodes` and `--only` leave of the work.

Slurm needs the same files on every host, so a change of those goes to all of them, as do the
firewall and the controller's keys. Nothing else happens to a node that `--nodes` leaves out: a
change that would need more is refused.
"""

from collections.abc import Iterator, Sequence

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.host.spec.observed import HostState, Observation
from clustergen.planning.changes import Change
from clustergen.planning.plan import Drain, Options
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.table import ROLES
from clustergen.steps import Due


def chosen(seen: Observation, options: Options) -> Observation:
    return seen._replace(hosts={h: state for h, state in seen.hosts.items() if options.includes(h)})


def _has_another_key(state: HostState, primary: HostState, role: str) -> bool:
    """slurmctld does not hear such a node, and would soon end its jobs."""
    key = ROLES[role].key
    return role in state.receipts and state.loaded_keys.get(key) != primary.loaded_keys.get(key)


def narrowed(due: Due, desired: Desired, seen: Observation, options: Options) -> Due:
    primary, work = seen.hosts[desired.primary], due.get((desired.primary, "slurm_config"))
    receipt = primary.receipts.get("slurm_config")
    is_new = not receipt or receipt.digest != desired.digests["slurm_config"]
    files_change = bool(work) and (is_new or primary.open_change)

    def is_kept(host: str, role: str) -> bool:
        state, spec = seen.hosts[host], ROLES[role]
        has_files = "slurm_config" in state.receipts or state.running
        follows = role == "slurm_config" and has_files and (files_change or host == desired.primary)
        follows = follows or (spec.goes_with_slurm_conf and has_files and files_change)
        follows = follows or _has_another_key(state, primary, role)
        follows = follows or (spec.is_the_same_everywhere and role in state.receipts)
        return spec.part in options.parts and bool(options.includes(host) or follows)

    return {key: work for key, work in due.items() if is_kept(*key)}


def outside(
    due: Due, drain: Drain, changes: Sequence[Change], options: Options
) -> Iterator[Finding]:
    differences = (change.difference for change in changes)
    touched = {
        *drain.nodes,
        *(host for host, role in due if role == "slurmd"),
        *(name for d in differences if (d.subject, d.key) == ("node", "state") for name in d.names),
    }
    if others := sorted((n for n in touched if not options.includes(n)), key=hostlist.natural):
        message = "this change has to drain or restart these nodes, and --nodes leaves them out"
        fix = "apply it without --nodes, or add them to --nodes"
        yield error("outside-nodes", message, fix, nodes=others)


def imaged_elsewhere(desired: Desired) -> Iterator[Finding]:
    cluster = desired.site.cluster
    groups = (name for name, group in cluster.nodes.items() if not group.managed)
    theirs = [host for name in groups for host in cluster.hosts_of(name).names]
    if theirs and not cluster.slurm.configless:
        message = "these nodes have managed: false, so `apply` does not give them the new files"
        fix = "put what `render` writes into their image"
        yield warning("unmanaged-nodes", message, fix, nodes=theirs)
