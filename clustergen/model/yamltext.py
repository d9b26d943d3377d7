"""YAML to data in which every scalar is still text and every key knows its line.

Built from the parser's events, so that nesting and alias expansion are bounded as they are read.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from clustergen.findings import Finding, Place, Refused, error
from clustergen.model.source import Map, Seq, Value, copy

MAX_DEPTH = 32
MAX_VALUES = 500_000  # in one file, aliases expanded
MAX_ALIASED = 100_000
MAX_TEXT = 16 * 2**20  # characters in one file, aliases expanded

_MAX_REPAIRS = 50
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BRACKETED = re.compile(
    r""""[^"]*"|'[^']*'|\s#.*|(?<![\w.-])((?:[\w.-]+\[[0-9][0-9, -]*\])+[\w.-]*)"""
)


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        self.file = file
        self.findings: list[Finding] = []
        self.anchors: dict[str, tuple[Value, int, int, int]] = {}
        self.values = self.aliased = self.characters = self.deepest = 0

    def place(self, event: Any) -> Place:
        return Place(self.file, event.start_mark.line + 1)

    def refuse(self, code: str, message: str, fix: str, event: Any) -> Refused:
        return Refused(*self.findings, error(code, message, fix, self.place(event)))

    def document(self) -> Value:
        documents: list[Value] = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self.value(next(self.events), 1)
                if value and documents:
                    fix = "remove this --- line, or move what follows to a file under include"
                    raise self.refuse("yaml-syntax", "a second document starts here", fix, event)
                if value:
                    documents.append(value)
        return documents[0] if documents else Map()

    def grow(self, event: Any, depth: int, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            message = f"values are nested more than {MAX_DEPTH} deep"
            raise self.refuse("too-large", message, "check the brackets and indentation", event)
        if self.aliased > MAX_ALIASED or self.characters > MAX_TEXT:
            message = f"aliases expand to over {MAX_ALIASED:,} values or {MAX_TEXT:,} characters"
            raise self.refuse("too-large", message, "use fewer aliases of aliases", event)
        if self.values > MAX_VALUES:
            message = f"the file holds more than {MAX_VALUES:,} values"
            raise self.refuse("too-large", message, "fold names into hostlists", event)

    def value(self, event: Any, depth: int) -> Value:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            message = f"YAML reads {event.tag!r} as a tag, and the model has none"
            self.findings.append(error("yaml-syntax", message, "quote it", self.place(event)))
        values, characters, outer = self.values, self.characters, self.deepest
        self.deepest = 0
        self.grow(event, depth, 1, len(getattr(event, "value", "")))
        result: Value
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.implicit[0] and event.value in ("null", "Null", "NULL", "~")
            result = None if is_null else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            result = Seq()
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                result.put(self.value(item, depth + 1), self.place(item))
        else:
            result = self.mapping(depth)
        if event.anchor:
            sizes = (self.deepest - depth, self.values - values, self.characters - characters)
            self.anchors[event.anchor] = (result, *sizes)
        self.deepest = max(self.deepest, outer)
        return result

    def alias(self, event: Any, depth: int) -> Value:
        if event.anchor not in self.anchors:
            message = f"*{event.anchor} refers to no finished anchor above it"
            fix = f"define &{event.anchor} earlier, or quote the text"
            raise self.refuse("yaml-syntax", message, fix, event)
        value, height, values, characters = self.anchors[event.anchor]
        self.aliased += values
        self.grow(event, depth + height, values, characters)
        return copy(value)

    def mapping(self, depth: int) -> Map:
        result = Map()
        inherited: list[Value] = []
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, place = self.value(event, depth + 1), self.place(event)
            if isinstance(event, yaml.ScalarEvent):  # a key named null is a name
                key = event.value
            value = self.value(next(self.events), depth + 1)
            if not isinstance(key, str):
                message = "YAML reads the braces or brackets here as a key"
                self.findings.append(error("yaml-syntax", message, "quote the text", place))
            elif key == "<<" and isinstance(value, Map | Seq):
                inherited.extend(value if isinstance(value, Seq) else [value])
            elif key in result:
                message = f"{key!r} is repeated; it first stands on line {result.places[key].line}"
                self.findings.append(error("repeated-key", message, "merge the two", place))
            else:
                result.put(key, value, place)
        for base in (base for base in inherited if isinstance(base, Map)):
            for name in (name for name in base if name not in result):
                result.put(name, base[name], base.places[name])
        return result


def _repair(line: str) -> tuple[str, str] | None:
    """The line as it was surely meant, with what was wrong, so that reading can go on."""
    indent = line[: len(line) - len(line.lstrip())]
    if "\t" in indent:
        return indent.replace("\t", "  ") + line.lstrip(), "YAML cannot be indented with tabs"
    quoted = (
        _BRACKETED.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], line) if len(line) < 4096 else line
    )
    if quoted != line:
        return quoted, "inside [ ] or { }, YAML cannot read a hostlist's brackets"
    return None


def parse(text: str, file: str) -> tuple[Value, list[Finding]]:
    """The data, and the mistakes that did not stop it from being read."""
    # Text pasted from a web page is often indented with no-break spaces.
    lines = text.replace("\xa0", " ").split("\n")
    findings: list[Finding] = []
    while True:
        reader = _Reader("\n".join(lines), file)
        try:
            return reader.document(), findings + reader.findings
        except yaml.MarkedYAMLError as problem:
            mark = problem.problem_mark or problem.context_mark
            index = min(mark.line, len(lines) - 1) if mark else 0
            place, repaired = Place(file, index + 1), _repair(lines[index])
            if not repaired or len(findings) >= _MAX_REPAIRS:
                raise Refused(*findings, _syntax(problem, place)) from None
            lines[index], cause = repaired
            fix = "indent with spaces" if "tabs" in cause else f"write {lines[index].strip()}"
            findings.append(error("yaml-syntax", cause, fix, place))
        except yaml.YAMLError:
            odd = (n for n, line in enumerate(lines, 1) if not line.replace("\t", "").isprintable())
            message = "this line holds a control character"
            finding = error("yaml-syntax", message, "retype it", Place(file, next(odd, 1)))
            raise Refused(*findings, finding) from None


def _syntax(problem: yaml.MarkedYAMLError, place: Place) -> Finding:
    began = problem.context_mark
    context = f" {problem.context} that began on line {began.line + 1}" if began else ""
    fix = "check the indentation and brackets, and quote text that holds ': ', '#', '[' or '{'"
    return error("yaml-syntax", f"{problem.problem}{context}", fix, place)
