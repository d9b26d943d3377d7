"""For `plan --diff`: how the files that the due roles write would change, with secrets hidden."""

from collections.abc import Mapping, Sequence

from clustergen import hostlist
from clustergen.findings import Json
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.spec.declaration import PATH as DECLARATION
from clustergen.model.monitoring import ANY_SCRAPER
from clustergen.planning.diffs import file_diff
from clustergen.planning.plan import RETIRE, WITHDRAW, Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles import templates
from clustergen.rendering.roles.monitoring import scrapers
from clustergen.rendering.roles.table import ROLES
from clustergen.rendering.slurm_files import SLURM_FILES

_SECONDS = 120


def _texts(desired: Desired, role: str, about_host: Json) -> dict[str, str | None]:
    """By their paths on the host. None stands for a file that the role removes."""
    folder, inputs = ROLES[role].folder, desired.roles[role]
    texts: dict[str, str | None] = {
        path: desired.files[name]
        for path, name in inputs.copies.items()
        if name not in SLURM_FILES and path != DECLARATION  # the plan's own diff has these
    }
    for template in (t for t in inputs.templates if not t.needs or t.needs in about_host["has"]):
        path = templates.path_of(folder, template, about_host["distribution"])
        if template.name:
            texts[path] = desired.files[template.name]
        else:
            found = {f"__{folder}_info": about_host, "inventory_hostname": about_host["name"]}
            texts[path] = templates.fill(folder, template, inputs, found) or None
    return texts


def _request(desired: Desired, roles: Sequence[str], about_host: Json) -> Json:
    texts = {
        path: text for role in roles for path, text in _texts(desired, role, about_host).items()
    }
    request: Json = {"texts": texts}
    if "slurm_config" in roles:
        request["hosts"] = desired.files["hosts"].rstrip()
    if "slurm_base" in roles:
        request["repositories"] = desired.roles["slurm_base"].variables["slurm_base_repositories"]
    if "node_login" in roles:
        given = desired.roles["node_login"].variables
        admins, groups = given["node_login_admins"], given["node_login_admin_groups"]
        request["login"] = {"admins": admins, "groups": groups}
    return request


def _answers(desired: Desired, command: str, requests: Mapping[str, Json]) -> dict[str, Json]:
    outcomes = ask(Connection.to(desired.site.cluster), command, requests, _SECONDS)
    return {host: reply.data for host, reply in outcomes.items() if isinstance(reply, Reply)}


def role_diffs(desired: Desired, plan: Plan) -> str:
    """Hosts on which a file changes in the same way share its diff."""
    due: dict[str, list[str]] = {}
    for (host, role), action in plan.actions.items():
        if action not in (WITHDRAW, RETIRE):
            due.setdefault(host, []).append(role)
    asked = {
        "logs": desired.roles["slurm_logs"].variables["slurm_logs_files"],
        "scrapers": [name for name in scrapers(desired.site) if name != ANY_SCRAPER],
    }
    described = _answers(desired, "describe", dict.fromkeys(due, asked))
    requests = {
        host: _request(desired, due[host], {**about, "name": host})
        for host, about in described.items()
    }
    previews, hosts_of = (
        _answers(desired, "preview", requests),
        dict[tuple[str, str, str], list[str]](),
    )
    for host, preview in previews.items():
        for path, before, after in preview["changes"]:
            hosts_of.setdefault((path, before, after), []).append(host)
    parts = [
        file_diff(path, before, after, f"on {hostlist.fold(hosts)}")
        or f"{path} on {hostlist.fold(hosts)}: a secret in it changes\n"
        for (path, before, after), hosts in hosts_of.items()
    ]
    if unseen := [host for host in due if host not in previews]:
        parts.append(f"The roles' files on {hostlist.fold(unseen)} could not be compared.\n")
    return "".join(parts)
