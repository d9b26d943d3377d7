"""Writes the reference pages from the code: `python docs/generate.py`."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

import typer.main
import yaml
from pydantic_core import PydanticUndefined

from clustergen import catalog
from clustergen.cli import app
from clustergen.host.spec.finding_codes import CODES
from clustergen.model.cluster import Cluster
from clustergen.model.field_errors import sections_in
from clustergen.model.schema import FILE_KEYS
from clustergen.model.values import Section
from clustergen.slurm import rules

MARK = "<!-- Below this line, docs/generate.py writes the page. -->\n"


def _cell(text: object) -> str:
    return str(text).replace("|", "\\|")


def _table(head: list[str], rows: list[list[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def _section(section: type[Section], seen: list[type[Section]]) -> Iterator[str]:
    rows, below = [], []
    for name, field in section.model_fields.items():
        inner = next(sections_in(field.annotation), None)
        below += [inner] if inner else []
        link = f" See [{inner.__name__}](#{inner.__name__.lower()})." if inner else ""
        default = getattr(field.default, "text", field.default)
        plain = (
            default not in (None, PydanticUndefined, False) and "Default" not in field.description
        )
        notes = (
            " **Required.**"
            if field.is_required()
            else f" Default: `{str(default).lower() if default is True else default}`." * plain
        )
        rows.append([f"`{field.alias or name}`", f"{field.description}{link}{notes}"])
    rows += [[f"`{key}`", about] for key, about in FILE_KEYS.items() if section is Cluster]
    yield f"\n## {section.__name__}\n\n{_table(['Field', 'Meaning'], rows)}"
    for inner in below:
        if inner not in seen:
            seen.append(inner)
            yield from _section(inner, seen)


def model_reference() -> str:
    cards = [[f"`{m.type}`", m.nvml_name, m.memory, m.mig] for m in catalog.MODELS]
    table = _table(["Type", "NVML's name", "MiB", "MIG profiles"], cards)
    return f"{''.join(_section(Cluster, []))}\n## Built-in GPU types\n\n{table}"


def _words(node: ast.expr, scope: ast.AST, line: int) -> str:
    """A message as the source has it, with an ellipsis for each value."""
    if isinstance(node, ast.Name):
        earlier = [
            step
            for step in ast.walk(scope)
            if isinstance(step, ast.Assign) and step.lineno <= line
            if ast.unparse(step.targets[0]) == node.id
        ]
        last = max(earlier, key=lambda step: step.lineno, default=None)
        return _words(last.value, scope, last.lineno - 1) if last else "…"
    if isinstance(node, ast.BinOp):
        return _words(node.left, scope, line)
    if isinstance(node, ast.JoinedStr):
        return "".join(_words(part, scope, line) for part in node.values)
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "did_you_mean":
        return _words(node.args[2], scope, line)
    return str(node.value) if isinstance(node, ast.Constant) else "…"


def _raised(tree: ast.AST) -> Iterator[tuple[str, set[str], str, str]]:
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        severities = {word for word in ("error", "warning") if re.search(rf"\b{word}\b", name)}
        severities |= {"error", "warning"} if name == "severity" else set()
        arguments = call.args
        if name.endswith("Mistake") and len(arguments) == 3:
            severities, arguments = {"error"}, [arguments[2], *arguments[:2]]
        severities |= {"error"} if name in ("self.refuse", "Refused.of", "BadUsage.of") else set()
        if severities and len(arguments) > 2 and isinstance(arguments[0], ast.Constant):
            message, fix = (_words(one, tree, call.lineno) for one in arguments[1:3])
            yield str(arguments[0].value), severities, message, fix


def other_codes() -> dict[str, list[object]]:
    """Every code that the source names, with its fullest message."""
    found: dict[str, list[tuple[set[str], str, str]]] = {
        "unknown-qos": [({"error"}, '"…" is not under qos', "add it there")]  # its name is built
    }
    for path in sorted(Path(catalog.__file__).parent.rglob("*.py")):
        for code, *rest in _raised(ast.parse(path.read_text())):
            found.setdefault(code, []).append(tuple(rest))
    found["bad-secret"] = [
        ({"error"}, "the secret of … is empty, or has several lines", "give it alone, on one line")
    ]
    for rule in rules.table()["rule"]:
        severity = "warning" if rule.get("effect") == "warning" else "error"
        problem = re.sub(r"\{setting\}|KEY", "…", rule["problem"])
        found.setdefault(rule.get("code", "bad-value"), []).append(
            ({severity}, problem, rule["fix"])
        )
    rows: dict[str, list[object]] = {}
    for code in sorted(found.keys() - CODES):
        severities = sorted({severity for one in found[code] for severity in one[0]})
        _, *texts = max(found[code], key=lambda one: len(one[1].replace("…", "")))
        rows[code] = [" or ".join(severities), *(" ".join(text.split()) for text in texts)]
    return rows


def findings_reference() -> str:
    rows = [[f"`{name}`", *code] for name, code in CODES.items()]
    others = [[f"`{name}`", *row] for name, row in other_codes().items()]
    return (
        "\n## `validate` and the health check\n\n"
        + _table(["Code", "Severity", "Drains", "Meaning", "Fix"], rows)
        + "\n## The other commands\n\n"
        + _table(["Code", "Severity", "One of its messages", "Its fix"], others)
    )


def commands(group: object = None, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, command in (group or typer.main.get_command(app)).commands.items():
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
