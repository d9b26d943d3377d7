"""`import`: reads, tidies and converts, then checks that the model means what the files meant."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from clustergen.findings import Finding, Json, Place, Refused, Severity, error, in_order, warning
from clustergen.host.slurm import account_reading
from clustergen.importer import accounts, handwritten, model
from clustergen.importer.tidy import dropped, rewritten, tidy
from clustergen.model.checks import examine
from clustergen.model.cluster import Cluster
from clustergen.model.dump import to_yaml
from clustergen.model.values import Mistake
from clustergen.slurm.checks import check_config, stops_slurm
from clustergen.slurm.checks.hostlists import mistyped_hostlists
from clustergen.slurm.checks.values import sections
from clustergen.slurm.config import Record, Setting, Settings, SlurmConfig
from clustergen.slurm.differences import Difference, differences

_HEADER = """\
# Imported from Slurm {release}'s files. `defaults: slurm` keeps clustergen's own defaults out.
"""


class Import(NamedTuple):
    text: str
    release: str
    notes: list[Finding]  # what was dropped or rewritten, and what is left to fix


def _unfit(problems: ValidationError, config: SlurmConfig) -> Refused:
    """At the line of the value, where that can be found."""
    parts = (*(part for _, part in sections(config)), *config.topology_records)
    everything = [setting for part in parts for setting in part]
    findings = []
    for details in problems.errors(include_url=False):
        cause, path = details.get("ctx", {}).get("error"), ".".join(map(str, details["loc"]))
        text = str(details["input"]).strip("[]'").lower()
        place = next(
            (s.place for s in everything if text and text in s.value.lower()), config.place
        )
        if details["loc"][:1] == ("topologies",) and place is config.place:
            place = next(one.place for one in config.topologies if one.name == details["loc"][1])
        problem, fix = details["msg"], "set or correct this value, and run `import` again"
        if isinstance(cause, Mistake):
            problem, fix = cause.problem, cause.fix
        findings.append(error("cannot-import", f"{path[:80]!a}: {problem}", fix, place))
    return Refused(*findings)


def _accounts(config: SlurmConfig, dump: Path | None, live: bool) -> tuple[Json, list[Finding]]:
    if not (dump or live):
        return {}, []
    if not config.has_database:
        return {}, [dropped("every account", "slurm.conf does not use slurmdbd", config.place)]
    if not dump:
        stored = account_reading.read(config.settings.text("ClusterName").lower())
        return accounts.sections(stored, {}, config.release)
    associations, places, notes = accounts.read_dump(dump)
    found, more = accounts.sections(associations, places, config.release)
    return found, notes + more


def _differences(original: SlurmConfig, lowered: SlurmConfig) -> list[Difference]:
    """Hundreds of partitions may list the same thousands of nodes, which are compared once."""
    lowered_nodes = {record.name: record.text("Nodes") for record in lowered.partitions}
    first: dict[tuple[str, str | None], str] = {}
    for record in original.partitions:
        first.setdefault((record.text("Nodes"), lowered_nodes.get(record.name)), record.name)
    compared = set(first.values())

    def shortened(config: SlurmConfig) -> SlurmConfig:
        partitions = [
            Record(s for s in record if s.key != "Nodes" or record.name in compared)
            for record in config.partitions
        ]
        return dataclasses.replace(config, partitions=partitions)

    return differences(shortened(original), shortened(lowered))


def _place_of(difference: Difference, config: SlurmConfig) -> Place | None:
    name, keys = next(iter(difference.names), ""), [key for _, key in difference.keys]
    parts: Sequence[Settings] = [
        config.settings,
        config.cgroup,
        config.dbd,
        *config.node_sets,
        *config.power_actions,
    ]
    if difference.subject == "topology":
        parts = config.topology_records
    elif difference.subject == "partition":
        parts = [record for record in config.partitions if record.name == name]
    elif difference.keys and difference.keys[0][0] == "gres.conf":
        parts = [r for r in config.gres if name in r.hostlist("NodeName")] or config.gres
    elif name in config.line_of:
        parts = [config.line_of[name]]
    elif difference.subject in ("cgroup", "database"):
        parts = [config.cgroup if difference.subject == "cgroup" else config.dbd]
    return next(filter(None, (part.place_of(*keys) for part in parts)), None)


def _left_to_fix(errors: list[Finding], config: SlurmConfig) -> Iterator[Finding]:
    """The model's errors, each at the line of the files that it came from."""
    of_files = list(check_config(config)) if errors else []
    by_message = {finding.message: finding.place for finding in reversed(of_files)}
    by_code = {finding.code: finding.place for finding in reversed(of_files)}
    for one in errors:
        line = config.line_of.get(next(iter(one.nodes), ""))
        place = (
            by_message.get(one.message)
            or by_code.get(one.code)
            or (line.head.place if line else None)
        )
        yield warning("import-to-mend", one.message, one.fix, place)


def convert(
    path: Path, release: str | None, dump: Path | None = None, live: bool = False
) -> Import:
    config, notes = handwritten.read(path, release)
    incomplete = [note for note in notes if note.code in handwritten.INCOMPLETE]
    # A topology.yaml that cannot be read would leave the model without it.
    incomplete += [n for n in notes if n.code == "topology" and n.severity == Severity.ERROR]
    if incomplete := [*incomplete, *mistyped_hostlists(config)]:
        raise Refused(*incomplete)
    if not (config.settings or config.nodes or config.partitions):
        message = "there is no setting, node or partition in this file"
        raise Refused.of("cannot-import", message, "check that it is a slurm.conf", config.place)
    notes = [
        dropped("this text", n.message, n.place) if n.severity == Severity.ERROR else n
        for n in notes
    ]
    for key, stand_in, present in (
        ("ClusterName", "cluster", "ClusterName" in config.settings),
        ("SlurmctldHost", "controller.invalid", config.controllers),
    ):
        if not present:
            config.settings.put(Setting(key, stand_in, config.place))
            message = f"{key} is missing, and {stand_in} stands in for it"
            notes.append(warning("import-to-mend", message, "correct it in the model"))
    had_password = "StoragePass" in config.dbd
    password_place = config.dbd.place_of("StoragePass", "StorageHost")
    notes += tidy(config)
    data, groups = model.draft(config, had_password)
    of_accounts, account_notes = _accounts(config, dump, live)
    try:
        data = {**model.settle(data, groups, config), **of_accounts}
        lowered, findings = examine(Cluster.model_validate(data))
    except ValidationError as problems:
        raise _unfit(problems, config) from None
    errors = [finding for finding in findings if finding.severity == Severity.ERROR]
    if tolerated := sorted({finding.code for finding in errors if not stops_slurm(finding)}):
        data["slurm"]["tolerate"] = tolerated
    notes += _left_to_fix(list(filter(stops_slurm, errors)), config)
    for difference in _differences(config, lowered) if lowered else ():
        why, place = "the model cannot say it as it was", _place_of(difference, config)
        notes.append(rewritten(difference.text, why, place))
    if "password_env" in str(data.get("accounting")):
        message = "the database needs its password, which is not copied"
        notes.append(
            warning(
                "import-to-mend",
                message,
                f"export {model.PASSWORD_VARIABLE} before `apply`",
                password_place,
            )
        )
    ordered = {key: data[key] for key in Cluster.model_fields if data.get(key) not in (None, {})}
    text = _HEADER.format(release=config.release) + to_yaml(ordered)
    return Import(text, config.release, in_order(notes + account_notes, config.place))
