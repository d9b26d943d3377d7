import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from clustergen.cli.apply import carry_out, consent_of
from clustergen.cli.options import (
    AcceptAccessLoss,
    AcceptJobLoss,
    AcceptRecordLoss,
    AsJson,
    ClusterPath,
    Deadline,
    Drain,
    Reboot,
    Yes,
    flag,
    option,
)
from clustergen.cli.results import finish, say
from clustergen.findings import Json, Place, Refused, first_few

_STEPS_SHOWN = 4


def _listed(record: Json) -> Iterator[str]:
    """A record that an earlier clustergen made has no steps, but its model can be compared."""
    commit = f"  commit {record['commit'][:10]}" if record["commit"] else ""
    edits = " with edits" if commit and record["is_edited"] else ""
    yield "{number:>4}  {when}  {outcome:<9}{who}".format(**record) + commit + edits
    if record["fields"]:
        yield f"      the model changed in {first_few(record['fields'], 6)}"
    yield from (f"      {step}" for step in record["steps"][:_STEPS_SHOWN])
    if len(record["steps"]) > _STEPS_SHOWN:
        yield "      ..."


def rollback(
    cluster: ClusterPath = Path(),
    to: Annotated[
        int | None,
        option(
            "NUMBER",
            "A number from --list. Default: the last model that was fully applied and "
            "differs from the newest.",
            min=1,
        ),
    ] = None,
    list_: Annotated[bool, flag("--list", "Only list the applied models.")] = False,
    save: Annotated[
        Path | None,
        option("DIR", "Write the earlier model into this new folder, and change nothing."),
    ] = None,
    yes: Yes = False,
    drain: Drain = False,
    deadline: Deadline = None,
    accept_job_loss: AcceptJobLoss = False,
    accept_access_loss: AcceptAccessLoss = False,
    accept_record_loss: AcceptRecordLoss = False,
    reboot: Reboot = False,
    as_json: AsJson = False,
) -> None:
    """Go back to the cluster.yaml that was applied before. It shows the plan, and asks first.

    CLUSTER only says how to reach the controller, and is not changed.

    Example: clustergen rollback sites/ml
    """
    from clustergen.deploy import history
    from clustergen.discovery.add_hosts import read_model
    from clustergen.model.loader import model_file, open_site
    from clustergen.planning.plan import Options

    current = read_model(model_file(cluster))
    if list_:
        records = history.applied(current)["records"]
        lines = [line for record in records for line in _listed(record)]
        finish([], as_json, "\n".join(lines) or "nothing was applied yet", records=records)
    if save and save.exists() and any(save.iterdir()):
        raise Refused.of(
            "would-overwrite", "this folder is not empty", "choose a new one", Place(str(save))
        )
    others = {"reboot": reboot, "record_loss": accept_record_loss}
    consent = consent_of(accept_job_loss, accept_access_loss, drain, deadline, **others)
    with tempfile.TemporaryDirectory(prefix="clustergen-") as name:
        record = history.restore(current, to, save or Path(name))
        about = "model {number}, which {who} applied at {when}".format(**record)
        if save:
            finish([], as_json, f"wrote {about}, to {save}", number=record["number"])
        say(f"going back to {about}")
        afterword = "; take the change out of cluster.yaml too, or the next apply brings it back"
        origin = history.origin_of(current)._replace(is_edited=True)
        carry_out(open_site(name), Options(), consent, yes, as_json, afterword, origin)
