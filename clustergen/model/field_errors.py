"""Turns pydantic's errors into findings with a place, a cause and a fix."""

from collections.abc import Iterator, Sequence
from typing import get_args

from pydantic_core import ErrorDetails

from clustergen.findings import Finding, closest, did_you_mean, error
from clustergen.model.cluster import Cluster
from clustergen.model.schema import FILE_KEYS
from clustergen.model.source import PathPart, Source
from clustergen.model.values import Mistake, Section
from clustergen.slurm import keys

_CONF_KINDS = {"Slurm": "slurm.conf", "NodeGroup": "node", "Partition": "partition"}


def sections_in(annotation: object) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def _section_at(path: Sequence[PathPart]) -> type[Section]:
    section: type[Section] = Cluster
    is_name = False  # this step is the admin's own name for an entry
    for step in path:
        field = None if is_name else section.model_fields.get(str(step))
        is_name = bool(field and field.default_factory in (dict, list))
        if field:
            section = next(sections_in(field.annotation), section)
    return section


def path_of(details: ErrorDetails) -> tuple[PathPart, ...]:
    return tuple(step for step in details["loc"] if step != "[key]")


def explain(details: ErrorDetails, source: Source) -> Finding:
    path = path_of(details)
    name = ".".join(str(step)[:60] for step in path if isinstance(step, str))
    name = name if name.isprintable() else ascii(name)
    place = source.place(*path)
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return error(cause.code, f"{name}: {cause.problem}", cause.fix, place)
    if details["type"] == "missing":
        about = _section_at(path[:-1]).model_fields[str(path[-1])].description
        return error("missing-field", f"{name} is missing", f"add it. {about}", place)
    if details["type"] == "extra_forbidden":
        fix = _right_field(str(path[-1]), _section_at(path[:-1]))
        return error("unknown-field", f"{name} is not a field of the model", fix, place)
    if details["type"] in ("dict_type", "model_type"):
        fix = "write key: value lines, indented below it"
        return error("bad-value", f"{name} is not a map", fix, place)
    if details["type"] == "list_type":
        return error("bad-value", f"{name} is not a list", "write it like [one, two]", place)
    return error("bad-value", f"{name}: {details['msg']}", "correct the value", place)


def _right_field(name: str, section: type[Section]) -> str:
    fields = [field.alias or own for own, field in section.model_fields.items()]
    fields += FILE_KEYS if section is Cluster else ()
    kind = _CONF_KINDS.get(section.__name__)
    if not closest(name, fields, 0.8):
        if kind and keys.find(kind, name):
            return "it is one of Slurm's own keys: move it under conf"
        if section is Cluster and keys.find("slurm.conf", name):
            return "it is one of Slurm's own keys: move it under slurm.conf"
    return did_you_mean(name, fields, f"use one of {', '.join(fields)}")
