"""Writes the reference pages from the code: `python docs/generate.py`."""

import ast
import datetime
import json
import re
import types
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer.main
import yaml
from pydantic import WithJsonSchema
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from clustergen import catalog
from clustergen.cli import application
from clustergen.host.spec.finding_codes import CODES
from clustergen.model.cluster import Cluster
from clustergen.model.field_errors import sections_in
from clustergen.model.schema import FILE_KEYS
from clustergen.model.values import Duration, Hostlist, Mebibytes, Section, Switchable
from clustergen.slurm import rules

MARK = "<!-- Below this line, docs/generate.py writes the page. -->\n"


def _cell(text: object) -> str:
    return str(text).replace("|", "\\|")


def _table(head: list[str], rows: list[list[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


_KINDS = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    Duration: "duration",
    Mebibytes: "size",
    Hostlist: "hostlist",
    Path: "path on your machine",
    datetime.date: "date",
    datetime.datetime: "date and time",
}


def _kind(annotation: object, metadata: Iterable[object] = ()) -> str:
    """A field's type, in the words of model.md."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    schemas = (one.json_schema or {} for one in metadata if isinstance(one, WithJsonSchema))
    choices = next((schema["enum"] for schema in schemas if "enum" in schema), ())
    if 0 < len(choices) < 8:
        return " or ".join(f"`{choice}`" for choice in choices)
    if origin is typing.Annotated:
        return _kind(arguments[0], arguments[1:])
    if origin in (typing.Union, types.UnionType):
        return " or ".join(dict.fromkeys(_kind(one) for one in arguments if one is not type(None)))
    if origin in (list, tuple, dict):
        each = _kind(arguments[-1] if origin is dict else arguments[0])
        return f"{'map' if origin is dict else 'list'} of {each}"
    if isinstance(annotation, type) and issubclass(annotation, Section):
        link = f"[{annotation.__name__}](#{annotation.__name__.lower()})"
        return f"{link}, true or false" if issubclass(annotation, Switchable) else link
    return _KINDS.get(annotation, "text")


def _meaning_and_default(field: FieldInfo) -> list[str]:
    """A default that depends on other fields is stated at the end of the description."""
    meaning, _, stated = field.description.partition(" Default: ")
    default = getattr(field.default, "text", field.default)
    if field.is_required() or stated:
        return [meaning, stated.removesuffix(".") or "**required**"]
    if default in (None, PydanticUndefined):
        return [meaning, "not set"]
    return [meaning, f"`{str(default).lower() if isinstance(default, bool) else default}`"]


def _section(section: type[Section], seen: list[type[Section]]) -> Iterator[str]:
    rows, below = [], []
    for name, field in section.model_fields.items():
        inner = next(sections_in(field.annotation), None)
        below += [inner] if inner else []
        kind = _kind(field.annotation, field.metadata)
        rows.append([f"`{field.alias or name}`", kind, *_meaning_and_default(field)])
    of_files = FILE_KEYS.items() if section is Cluster else ()
    rows += [[f"`{key}`", "path on your machine", about, "not set"] for key, about in of_files]
    yield f"\n## {section.__name__}\n\n{_table(['Field', 'Type', 'Meaning', 'Default'], rows)}"
    for inner in below:
        if inner not in seen:
            seen.append(inner)
            yield from _section(inner, seen)


def model_reference() -> str:
    cards = [[f"`{m.type}`", m.nvml_name, m.memory, m.mig] for m in catalog.MODELS]
    table = _table(["Type", "NVML's name", "MiB", "MIG profiles"], cards)
    return f"{''.join(_section(Cluster, []))}\n## Built-in GPU types\n\n{table}"


def _raised(tree: ast.AST) -> Iterator[tuple[str, set[str]]]:
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        severities = {word for word in ("error", "warning") if re.search(rf"\b{word}\b", name)}
        severities |= {"error", "warning"} if name == "severity" else set()
        arguments = call.args
        if name.endswith("Mistake") and len(arguments) == 3:
            severities, arguments = {"error"}, [arguments[2], *arguments[:2]]
        severities |= {"error"} if name in ("self.refuse", "Refused.of", "BadUsage.of") else set()
        if severities and len(arguments) > 2 and isinstance(arguments[0], ast.Constant):
            yield str(arguments[0].value), severities


def other_codes() -> dict[str, list[object]]:
    """Every code that the source names, with its severity and its line of code-meanings.txt."""
    found = {"unknown-qos": {"error"}, "bad-secret": {"error"}}  # their names are computed
    for path in sorted(Path(catalog.__file__).parent.rglob("*.py")):
        for code, severities in _raised(ast.parse(path.read_text())):
            found.setdefault(code, set()).update(severities)
    for rule in rules.table()["rule"]:
        severity = "warning" if rule.get("effect") == "warning" else "error"
        found.setdefault(rule.get("code", "bad-value"), set()).add(severity)
    lines = Path(__file__).with_name("code-meanings.txt").read_text().splitlines()
    meanings, codes = dict(line.split(": ", 1) for line in lines), sorted(found.keys() - CODES)
    if differing := meanings.keys() ^ codes:
        raise SystemExit(f"add or remove these in code-meanings.txt: {sorted(differing)}")
    return {code: [" or ".join(sorted(found[code])), meanings[code]] for code in codes}


def findings_reference() -> str:
    rows = [[f"`{name}`", *code] for name, code in CODES.items()]
    others = [[f"`{name}`", *row] for name, row in other_codes().items()]
    return (
        "\n## `validate` and the health check\n\n"
        + _table(["Code", "Severity", "Drains", "Meaning", "Fix"], rows)
        + "\n## The other commands\n\nEach of these findings prints a fix that suits its case.\n\n"
        + _table(["Code", "Severity", "Meaning"], others)
    )


def commands(group: object = None, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, command in (group or typer.main.get_command(application())).commands.items():
        below = hasattr(command, "commands")
        yield from commands(command, f"{name} ") if below else [(prefix + name, command)]


def commands_reference() -> str:
    text = ""
    for name, command in commands():
        about, _, example = (part.strip() for part in command.help.partition("Example: "))
        words, rows = [name], []
        for one in command.params:
            if not one.opts[0].startswith("-"):
                words.append(one.metavar or one.name.upper())
                continue
            default = f" Default: `{one.default}`." if one.default else ""
            spelled = f"{', '.join(one.opts)} {one.metavar or ''}".strip()
            rows.append([f"`{spelled}`", f"{one.help or ''}{default}"])
        text += f"\n## `{' '.join(words)}`\n\n{about}\n\n```sh\n{example}\n```\n"
        text += f"\n{_table(['Option', 'Meaning'], rows)}" if rows else ""
    return text


def role_readme(role: Path) -> str:
    """From the role's argument specs and defaults."""
    spec = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    defaults = yaml.safe_load((role / "defaults/main.yml").read_text())

    def default(name: str) -> str:
        if name not in defaults:
            return "required"
        is_long = "\n" in str(defaults[name])
        return "see [defaults](defaults/main.yml)" if is_long else f"`{json.dumps(defaults[name])}`"

    rows = [
        [f"`{name}`", default(name), one["description"]] for name, one in spec["options"].items()
    ]
    return (
        f"# clustergen.slurm.{role.name}\n\n{spec['short_description']}. {spec['description']}\n\n"
        f"{_table(['Variable', 'Default', 'Meaning'], rows)}\n"
        "[The collection](../../docs/collection.md) has an example playbook.\n"
        "<!-- docs/generate.py writes this page from meta/argument_specs.yml. -->\n"
    )


def pages() -> dict[Path, str]:
    bodies = {
        "model-reference.md": model_reference(),
        "findings.md": findings_reference(),
        "commands.md": commands_reference(),
    }
    paths = {Path(__file__).with_name(name): body for name, body in bodies.items()}
    readmes = {
        role / "README.md": role_readme(role) for role in Path(__file__).parents[1].glob("roles/*")
    }
    return readmes | {
        path: path.read_text().partition(MARK)[0] + MARK + body for path, body in paths.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
