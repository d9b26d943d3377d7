"""From a cluster.yaml to a Cluster, with every problem found in one run."""

import os
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from clustergen.findings import BadUsage, Finding, Place, Refused, has_errors, in_order
from clustergen.model import field_errors
from clustergen.model.checks import examine
from clustergen.model.cluster import Cluster
from clustergen.model.includes import read_source
from clustergen.model.source import Map, Source
from clustergen.slurm.config import SlurmConfig
from clustergen.slurm.keys import RELEASES


class Site(NamedTuple):
    """A model that passed `check`, what Slurm will read of it, and the warnings."""

    cluster: Cluster
    config: SlurmConfig
    findings: list[Finding]


def model_file(path: str | PathLike[str]) -> Path:
    path = Path(path)
    if not path.is_dir():
        return path
    only_yml = (path / "cluster.yml").exists() and not (path / "cluster.yaml").exists()
    return path / ("cluster.yml" if only_yml else "cluster.yaml")


def open_site(model: Cluster | str | PathLike[str]) -> Site:
    """Raises Refused, with every finding, if any of them is an error."""
    cluster, findings = (
        (model, []) if isinstance(model, Cluster) else read_fields(model_file(model))
    )
    config, more = examine(cluster)
    findings = in_order(findings + more, cluster.source.root)
    if config is None or has_errors(findings):
        raise Refused(*findings)
    return Site(cluster, config, findings)


def load(path: str | PathLike[str]) -> Cluster:
    """The model in a cluster.yaml or its folder. Raises Refused if `check` finds an error."""
    return open_site(path).cluster


def check(model: Cluster | str | PathLike[str]) -> list[Finding]:
    """Every problem of a model or its file. Raises BadUsage if the file cannot be opened."""
    try:
        return open_site(model).findings
    except BadUsage:
        raise
    except Refused as refusal:
        return refusal.findings


def read_fields(path: Path, content: bytes | None = None) -> tuple[Cluster, list[Finding]]:
    """Faulty values are reported and dropped, so that they do not hide the cross-checks.

    `content` is read in place of the file, to try it before it is saved.
    """
    if not os.path.lexists(path) and os.access(path.parent, os.X_OK):
        fix = "name the model's file or folder; `clustergen init` or `import` writes a first one"
        raise BadUsage.of("unreadable-file", f"there is no {path}", fix, Place(str(path)))
    source, findings = read_source(path, content)
    while True:
        try:
            cluster = Cluster.model_validate(source.data, context={"folder": path.parent})
        except ValidationError as problems:
            errors = problems.errors(include_url=False, include_input=False)
        else:
            cluster._source = source
            return cluster, findings
        paths = [field_errors.path_of(details) for details in errors]
        findings += [
            field_errors.explain(details, source)
            for details, where in zip(errors, paths, strict=True)
            if details["type"] != "missing" or where not in source.discarded
        ]
        future = [finding for finding in findings if finding.code == "unknown-format"]
        changed = source.discard([where for where in paths if not _is_absent(source, where)])
        if future or not (_stand_in(source) or changed):
            raise Refused(*(future or in_order(findings, source.root)))


def _is_absent(source: Source, path: tuple[str | int, ...]) -> bool:
    slurm = source.data.get("slurm")
    return path == ("slurm", "version") and isinstance(slurm, Map) and "version" not in slurm


def _stand_in(source: Source) -> bool:
    """Fill in the required fields that are lacking, already reported. False if none is."""
    data, place, before = source.data, source.root or Place(""), len(source.data)
    for key, value in (("name", "cluster"), ("controllers", "controller"), ("slurm", Map())):
        if key not in data:
            data.put(key, value, place)
            source.discarded.add((key,))
    slurm = data["slurm"]
    if isinstance(slurm, Map) and "version" not in slurm:
        slurm.put("version", RELEASES[-1], place)
        source.discarded.add(("slurm", "version"))
        return True
    return len(data) > before
