"""For `plan --diff`: how the files that the due roles write would change, with secrets hidden."""

from collections.abc import Sequence

from clustergen import hostlist
from clustergen.fleet.remote import Connection, answers_in, ask
from clustergen.host.core.diffs import FileChange
from clustergen.host.probes.file_preview import Description, describe, preview
from clustergen.host.spec.declaration import PATH as DECLARATION
from clustergen.host.wire import Call, call
from clustergen.planning.diffs import file_diff
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles import templates
from clustergen.rendering.roles.table import ROLES
from clustergen.rendering.slurm_files import SLURM_FILES
from clustergen.steps import Action

_SECONDS = 120


def _texts(desired: Desired, role: str, host: str, about: Description) -> dict[str, str | None]:
    """By their paths on the host. None stands for a file that the role removes."""
    folder, inputs = ROLES[role].folder, desired.roles[role]
    texts: dict[str, str | None] = {
        path: desired.files[name]
        for path, name in inputs.copies.items()
        if name not in SLURM_FILES and path != DECLARATION  # the plan's own diff has these
    }
    for template in (t for t in inputs.templates if not t.needs or t.needs in about.has):
        path = templates.path_of(folder, template, about.distribution)
        if template.name:
            texts[path] = desired.files[template.name]
        else:
            found = {f"__{folder}_info": about.values[role], "inventory_hostname": host}
            texts[path] = templates.fill(folder, template, inputs, found) or None
    return texts


def _request(
    desired: Desired, roles: Sequence[str], host: str, about: Description
) -> Call[list[FileChange]]:
    own = (_texts(desired, role, host, about) for role in roles)
    texts = {path: text for of_role in own for path, text in of_role.items()}
    return call(preview, texts, [edit for role in roles for edit in desired.roles[role].edits])


def role_diffs(desired: Desired, plan: Plan) -> str:
    """Hosts on which a file changes in the same way share its diff."""
    due: dict[str, list[str]] = {}
    for (host, role), action in plan.actions.items():
        if action not in (Action.WITHDRAW, Action.RETIRE):
            due.setdefault(host, []).append(role)
    connection = Connection.to(desired.site.cluster)
    asked = {h: call(describe, {r: desired.roles[r].host_values for r in due[h]}) for h in due}
    described = answers_in(ask(connection, asked, _SECONDS))
    requests = {host: _request(desired, due[host], host, described[host]) for host in described}
    previews, hosts_of = (
        answers_in(ask(connection, requests, _SECONDS)),
        dict[FileChange, list[str]](),
    )
    for host, changes in previews.items():
        for change in changes:
            hosts_of.setdefault(change, []).append(host)
    parts = [
        file_diff(path, before, after, f"on {hostlist.fold(hosts)}")
        or f"{path} on {hostlist.fold(hosts)}: a secret in it changes\n"
        for (path, before, after), hosts in hosts_of.items()
    ]
    if unseen := [host for host in due if host not in previews]:
        parts.append(f"The roles' files on {hostlist.fold(unseen)} could not be compared.\n")
    return "".join(parts)
