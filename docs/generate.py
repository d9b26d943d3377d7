"""Writes the reference pages from the code: `python docs/generate.py`."""

from collections.abc import Iterator
from pathlib import Path

from pydantic_core import PydanticUndefined

from clustergen import catalog
from clustergen.model.cluster import Cluster
from clustergen.model.field_errors import sections_in
from clustergen.model.schema import FILE_KEYS
from clustergen.model.values import Section
from clustergen.node.codes import CODES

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
        rows.append([f"`{name}`", f"{field.description}{link}{notes}"])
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


def findings_reference() -> str:
    rows = [[f"`{name}`", *code] for name, code in CODES.items()]
    return "\n" + _table(["Code", "Severity", "Drains", "Meaning", "Fix"], rows)


def pages() -> dict[Path, str]:
    bodies = {"model-reference.md": model_reference(), "findings.md": findings_reference()}
    paths = {Path(__file__).with_name(name): body for name, body in bodies.items()}
    return {path: path.read_text().partition(MARK)[0] + MARK + body for path, body in paths.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
