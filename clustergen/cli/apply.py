import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from clustergen.cli.options import (
    AcceptAccessLoss,
    AcceptJobLoss,
    AcceptRecordLoss,
    AcceptUndo,
    AsJson,
    ClusterPath,
    Deadline,
    Drain,
    Nodes,
    Only,
    Prune,
    Reboot,
    Yes,
    seconds_of,
)
from clustergen.cli.plan import options_of
from clustergen.cli.plan_text import as_data, described
from clustergen.cli.results import finish, say
from clustergen.findings import counted, has_errors

if TYPE_CHECKING:
    from clustergen.host.spec.applied import Origin
    from clustergen.model.loader import Site
    from clustergen.planning.consent import Consent
    from clustergen.planning.plan import Options


def consent_of(
    job_loss: bool, access_loss: bool, drain: bool, deadline: str | None, **others: bool
) -> "Consent":
    from clustergen.planning.consent import Consent

    waits = seconds_of("--deadline", deadline or "1h")
    return Consent(job_loss, access_loss, waits if drain or deadline else None, **others)


def carry_out(
    site: "Site",
    options: "Options",
    consent: "Consent",
    yes: bool,
    as_json: bool,
    afterword: str = "",
    origin: "Origin | None" = None,
) -> NoReturn:
    """`origin` is for a model that is not the admin's own file. It may undo anyone's change."""
    from clustergen.cli.apply_progress import Terminal
    from clustergen.deploy import history
    from clustergen.deploy.apply import apply

    if origin is None:
        checkout = history.checkout_of(site.cluster)
        options, origin = dataclasses.replace(options, checkout=checkout), checkout.origin
    terminal = Terminal(site.cluster, yes, site.findings)
    outcome = apply(site, options, consent, terminal, origin)
    if outcome.plan.steps and not terminal.shown:
        say(described(outcome.plan))
    changes = [{"host": task.host, "task": task.name} for task in outcome.changes]
    summary = counted(len(changes), "change")
    if not has_errors(outcome.findings):
        verdict = "has faults from before" if outcome.has_standing_faults else "is validated"
        summary += f"; {site.cluster.name} {verdict}{afterword}"
    finish(
        [*site.findings, *outcome.findings],
        as_json,
        summary,
        changes=changes,
        **as_data(outcome.plan),
    )


def apply(
    cluster: ClusterPath = Path(),
    yes: Yes = False,
    nodes: Nodes = None,
    only: Only = None,
    drain: Drain = False,
    deadline: Deadline = None,
    prune: Prune = False,
    accept_job_loss: AcceptJobLoss = False,
    accept_access_loss: AcceptAccessLoss = False,
    accept_record_loss: AcceptRecordLoss = False,
    accept_undo: AcceptUndo = False,
    reboot: Reboot = False,
    as_json: AsJson = False,
) -> None:
    """Make the cluster match cluster.yaml. It shows the plan, and asks first.

    Example: clustergen apply sites/ml --drain --deadline 6h
    """
    from clustergen.model.loader import open_site

    site = open_site(cluster)
    others = {"reboot": reboot, "record_loss": accept_record_loss, "undoing": accept_undo}
    consent = consent_of(accept_job_loss, accept_access_loss, drain, deadline, **others)
    carry_out(site, options_of(site, nodes, only, prune), consent, yes, as_json)
