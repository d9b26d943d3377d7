"""`apply`: render, run the playbook, validate."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from clustergen.deploy.playbook import Run, Step, run_playbook
from clustergen.findings import Finding, Refused, error, fold_nodes, has_errors
from clustergen.fleet.remote import Connection
from clustergen.fleet.validate import validate
from clustergen.model.loader import Site
from clustergen.rendering.folder import write_folder
from clustergen.textfile import read_text


def _password_at_hand(site: Site) -> Iterator[Finding]:
    database, place = site.cluster.accounting.database, site.cluster.place("accounting", "database")
    if database.password_file:
        read_text(database.password_file.expanduser(), place)
    if database.password_env and not os.environ.get(database.password_env):
        message = f"{database.password_env} is not set in the environment"
        yield error("database-password", message, "export it, and apply again", place)


def apply(site: Site, accept_job_loss: bool, on_step: Callable[[Step], None]) -> Run:
    Connection.to(site.cluster)  # refuses SSH settings that name a missing file
    if problems := list(_password_at_hand(site)):
        raise Refused(*problems)
    variables = json.dumps({"clustergen_accept_job_loss": accept_job_loss})
    with tempfile.TemporaryDirectory(prefix="clustergen-") as folder:
        write_folder(site, Path(folder))
        # Validation is left out of the playbook, as `validate` does more in less time.
        run = run_playbook(Path(folder), ["--skip-tags=validate", "-e", variables], on_step)
    findings = fold_nodes(run.findings)
    return Run(
        run.changes, findings if has_errors(findings) else findings + validate(site).findings
    )
