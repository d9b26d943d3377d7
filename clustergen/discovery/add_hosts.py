"""`discover` and `init --local`: probes hosts, and writes what it finds into a model."""

import os
from pathlib import Path

from clustergen import hostlist
from clustergen.discovery import topology
from clustergen.discovery.discover import Discovery, discover
from clustergen.findings import BadUsage, Json, Refused, has_errors, warning
from clustergen.fleet.remote import Connection, Progress
from clustergen.fleet.survey import Questions, survey
from clustergen.host.hardware.probe import probe
from clustergen.model.amend import amended
from clustergen.model.cluster import Cluster
from clustergen.model.loader import read_fields
from clustergen.model.site import Ssh
from clustergen.model.values import Hostlist, Mistake
from clustergen.rendering.saving import save
from clustergen.validation import hardware


def read_model(path: Path, content: bytes | None = None) -> Cluster:
    """Without the cross-checks: a model that awaits its nodes fails those."""
    cluster, findings = read_fields(path, content)
    if has_errors(findings):
        raise Refused(*findings)
    return cluster


def _host_names(hosts: str | None) -> list[str]:
    if hosts is None:
        raise BadUsage.of("bad-usage", "HOSTLIST is missing", "write it like 'gpu[01-08]'")
    try:
        return list(dict.fromkeys(Hostlist.parse(hosts).names))
    except Mistake as mistake:
        raise BadUsage.of("bad-hostlist", f"HOSTLIST {mistake.problem}", mistake.fix) from None


def _connection(model: Cluster | None) -> Connection:
    return Connection.to(model) if model else Connection(Ssh(sudo=False))


def discover_hosts(
    hosts: str | None,
    model: Cluster | None,
    only_new: bool,
    timeout: float,
    progress: Progress | None,
) -> Discovery:
    names, connection = _host_names(hosts), _connection(model)
    present = (
        {h for g in model.nodes for h in model.hosts_of(g).names} if model and only_new else set()
    )
    reports, findings = survey(
        connection, [n for n in names if n not in present], Questions(timeout), progress
    )
    if again := [name for name in names if name in present]:
        message = f"{hostlist.fold(again)} is in the model already, and is left as it is"
        findings.append(warning("already-declared", message, "compare it with `validate`"))
    seen = {name: report.seen for name, report in reports.items()}
    taken = [*model.nodes, *model.all_hosts] if model and only_new else []
    found = discover(seen, model.gpu_types if model and only_new else {}, taken)
    return Discovery(found.model, hardware.folded([*findings, *found.findings]))


def discover_topology(
    hosts: str | None,
    saved: Path | None,
    model: Cluster | None,
    timeout: float,
    progress: Progress | None,
) -> Discovery:
    if saved:
        found = topology.from_file(saved, None if hosts is None else _host_names(hosts), model)
    else:
        declared = [h for g in model.nodes for h in model.hosts_of(g).names] if model else []
        names = declared if hosts is None and declared else _host_names(hosts)
        found = topology.from_hosts(_connection(model), names, model, timeout, progress)
    return Discovery(found.model, hardware.folded(found.findings))


def discover_this_machine(timeout: float) -> tuple[str, Discovery]:
    name = os.uname().nodename.partition(".")[0]
    return name, discover({name: probe(timeout)})


def add_to_file(path: Path, additions: Json) -> None:
    """The file is replaced only by one that still loads."""
    content = amended(path, additions)
    read_model(path, content)
    save(path, content)
