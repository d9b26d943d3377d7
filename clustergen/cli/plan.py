import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from clustergen.cli.options import (
    AsJson,
    ClusterOrConf,
    Nodes,
    Only,
    Prune,
    SlurmVersion,
    flag,
    option,
)
from clustergen.cli.plan_text import as_data, described
from clustergen.cli.results import finish
from clustergen.findings import BadUsage, counted, fold_nodes, has_errors

if TYPE_CHECKING:
    from clustergen.model.loader import Site
    from clustergen.planning.plan import Options, Plan


def options_of(site: "Site", nodes: str | None, only: str | None, prune: bool) -> "Options":
    from clustergen.planning.plan import PARTS, Options
    from clustergen.validation.validate import chosen_hosts

    parts = frozenset(PARTS if only is None else only.lower().replace(",", " ").split())
    if not parts or parts - PARTS:
        message = f"--only {only} names no known part"
        raise BadUsage.of("bad-usage", message, f"use {', '.join(sorted(PARTS))}")
    return Options(None if nodes is None else frozenset(chosen_hosts(site, nodes)), parts, prune)


def _offline(old: "Site", new: "Site") -> "Plan":
    """The new files must pass `check`. The old may be faulty, as long as they can be read."""
    from clustergen.planning.offline import Version, plan_from
    from clustergen.planning.plan import Plan
    from clustergen.rendering.slurm_files import scripts, slurm_files

    if has_errors(new.findings):
        return Plan(findings=tuple(new.findings))
    return plan_from(*(Version(site, slurm_files(site) | scripts(site)) for site in (old, new)))


def _live(site: "Site", options: "Options", with_diff: bool) -> "Plan":
    from clustergen.deploy.history import checkout_of
    from clustergen.deploy.live import plan_live
    from clustergen.deploy.role_diffs import role_diffs
    from clustergen.deploy.secrets import desired_with_secrets
    from clustergen.fleet.controller import through_failover

    desired = desired_with_secrets(through_failover(site))
    result = plan_live(desired, dataclasses.replace(options, checkout=checkout_of(site.cluster)))
    of_roles = role_diffs(desired, result) if with_diff else ""
    return dataclasses.replace(result, diff=result.diff + of_roles)


def plan(
    cluster: ClusterOrConf = Path(),
    old: Annotated[
        Path | None,
        option(
            "OLD",
            "Compare with this cluster.yaml or slurm.conf, and contact no host.",
            "--from",
            readable=False,
        ),
    ] = None,
    nodes: Nodes = None,
    only: Only = None,
    prune: Prune = False,
    diff: Annotated[bool, flag("--diff", "Also show how each file would change.")] = False,
    exit_code: Annotated[
        bool, flag("--exit-code", "Exit with 3 if anything would change.")
    ] = False,
    slurm_version: SlurmVersion = None,
    as_json: AsJson = False,
) -> None:
    """Show what `apply` would change, and which jobs that would end. Nothing is changed.

    Example: clustergen plan --from old.yaml --diff
    """
    from clustergen.importer.handwritten import open_either, slurm_conf_at

    if (old and (nodes or only or prune)) or (not old and slurm_conf_at(cluster)):
        message = (
            "a plan of a slurm.conf needs --from, and --from cannot be combined with --nodes, "
            "--only or --prune"
        )
        raise BadUsage.of(
            "bad-usage",
            message,
            "name a cluster.yaml for a live plan, or use --from without those options",
        )
    site = open_either(cluster, slurm_version if slurm_conf_at(cluster) else None)
    if old:
        release = (slurm_version or site.config.release) if slurm_conf_at(old) else None
        result = _offline(open_either(old, release), site)
    else:
        result = _live(site, options_of(site, nodes, only, prune), diff)
    findings = fold_nodes([*result.silent, *result.findings])
    if not as_json and result.steps:
        print((result.diff if diff else "") + described(result))
    if result.steps:
        summary = counted(len(result.steps), "step")
    elif has_errors(result.findings):
        summary = "nothing could be planned"
    else:
        summary = "nothing to change" + (" on the hosts that answer" if result.silent else "")
    more = as_data(result) | ({"diff": result.diff} if diff else {})
    finish(findings, as_json, summary, 3 if exit_code and result.steps else 0, **more)
