"""The model's scalar types. The loader keeps every scalar as text, and each is parsed once here."""

import datetime
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from clustergen import hostlist
from clustergen.findings import did_you_mean
from clustergen.slurm import prose
from clustergen.slurm.times import UNLIMITED, parse_time

MAX_WHOLE = 2**31 - 2
MAX_LINE = 1024  # characters in a reason, a description or a local path
NAME, DATABASE_NAME = r"\w[\w.-]{0,63}", r"[a-z0-9_][a-z0-9_.-]{0,63}"
UNIX_NAME = r"\w[\w.@-]{0,63}"


class Mistake(ValueError):
    """A value that cannot be used, and what to write instead."""

    def __init__(self, problem: str, fix: str, code: str = "bad-value") -> None:
        super().__init__(f"{problem}; {fix}")
        self.problem, self.fix, self.code = problem, fix, code


def optional(default: object, about: str) -> Any:
    """A field that may be left out. A class as the default gives each model its own empty value."""
    if isinstance(default, type) and issubclass(default, Section):
        # To call the class, pydantic would build it a validator of its own, which takes time.
        return Field(default_factory=default.model_construct, description=about)
    if isinstance(default, type):
        return Field(default_factory=default, description=about)
    return Field(default, description=about)


def unset(about: str) -> Any:
    return optional(None, about)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)

    @classmethod
    def long_form(cls, value: object) -> object:
        """Subclasses with a short form expand it here."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, value: object) -> object:
        if value is None or value == "":
            return {}
        value = cls.long_form(value)
        if not isinstance(value, dict):
            return value
        fields = cls.__pydantic_fields__
        return {
            key: item
            for key, item in value.items()
            if key not in fields
            or not (item is None or (item == "" and fields[key].default_factory))
        }


class Switchable(Section):
    """A section with a field `enabled`, for which true or false alone may stand."""

    @classmethod
    def long_form(cls, value: object) -> object:
        return {"enabled": flag(value)} if isinstance(value, str | bool) else value


def scalar(value: object, example: str) -> str:
    if isinstance(value, dict | list | tuple):
        kind = "a map" if isinstance(value, dict) else "a list"
        raise Mistake(f"is {kind}, where one value belongs", f"write it like {example}, in quotes")
    if value is None or value == "":
        raise Mistake("is empty", f"write it like {example}, or remove the line")
    return str(value).strip()


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def parsed(parse: Callable[[object], object], *json_types: str) -> PlainValidator:
    kinds = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list[str]}
    accepted: Any = str
    for name in json_types:
        accepted = accepted | kinds[name]
    return PlainValidator(parse, json_schema_input_type=accepted)


class Duration(int):
    """Seconds, or UNLIMITED."""

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        text = scalar(value, "7d").lower()
        if re.fullmatch(r"[0-9.]+(:[0-9]+)?", text):
            number = text.partition(":")[0]
            raise Mistake(
                f"{shown(text)} has no unit (Slurm would read minutes)",
                f"write {number}m, {number}h or {number}d, or Slurm's 24:00:00 or 7-00:00:00",
                "missing-unit",
            )
        seconds = parse_time(text)
        if seconds is None and re.fullmatch(rf"(?:{_SPAN}\s*){{1,5}}", text):
            seconds = round(sum(float(n) * _SECONDS[u[0]] for n, u in re.findall(_SPAN, text)))
        if seconds is None or seconds > MAX_WHOLE:
            fix = "write it like 90m, 12h, 7d, 1d12h, 7-00:00:00 or unlimited"
            raise Mistake(f"{shown(text)} is not a duration of under 68 years", fix)
        return cls(seconds)

    @property
    def text(self) -> str:
        if self == UNLIMITED:
            return "unlimited"
        unit = next(unit for unit in "dhms" if self % _SECONDS[unit] == 0)
        return f"{self // _SECONDS[unit]}{unit}"


_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = (
    r"([0-9]{1,10}(?:\.[0-9]{1,6})?)\s*"
    r"(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms])"
)


class Mebibytes(int):
    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        text = scalar(value, "512G")
        match = re.fullmatch(
            r"([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*(?:([kmgt])(?:i?b|i)?)?", text.lower()
        )
        if match and not match[2]:
            fix = f"write {text}M, {text}G or {text}T; GB and GiB mean the same as G"
            raise Mistake(f"{shown(text)} has no unit", fix, "missing-unit")
        size = int(float(match[1]) * 1024 ** ("kmgt".index(match[2]) - 1)) if match else 0
        if not 1 <= size <= MAX_WHOLE:
            fix = "write it like 4096M, 512G, 512 GiB or 1.5T"
            raise Mistake(f"{shown(text)} is not a size between 1M and 2047T", fix)
        return cls(size)

    @property
    def text(self) -> str:
        power = next(power for power in (2, 1, 0) if self % 1024**power == 0)
        return f"{self // 1024**power}{'MGT'[power]}"


class Hostlist(str):
    """Names in Slurm's bracket syntax. They are expanded only on demand."""

    __slots__ = ()

    @classmethod
    def parse(cls, value: object, colons: bool = False) -> Self:
        items = value if isinstance(value, list | tuple) else [value]
        text = ",".join(scalar(item, "gpu[01-04]") for item in items)
        try:
            hostlist.count(text)
        except hostlist.HostlistError as problem:
            raise Mistake(str(problem), "write it like gpu[01-04,07]", "bad-hostlist") from None
        spelling = r"[\w:][\w.:-]{0,252}" if colons else r"\w[\w.-]{0,252}"
        for name in hostlist.samples(text):
            if not re.fullmatch(spelling, name, re.ASCII):
                fix = "use letters, digits, '-', '_' and '.', as in gpu[01-04]"
                raise Mistake(f"{shown(name)} is not a host's name", fix, "bad-hostlist")
        return cls(text)

    @property
    def names(self) -> list[str]:
        return hostlist.expand(self)

    @property
    def size(self) -> int:
        return hostlist.count(self)


def whole(low: int = 0, high: int = MAX_WHOLE) -> PlainValidator:
    def parse(value: object) -> int:
        text = scalar(value, str(max(low, 1)))
        if not (re.fullmatch(r"[+-]?[0-9]{1,20}", text) and low <= int(text) <= high):
            raise Mistake(f"{shown(text)} is not usable", f"write a whole number, {low} to {high}")
        return int(text)

    return parsed(parse, "integer")


def weight(value: object) -> float:
    text = scalar(value, "1.5")
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+|[0-9.]{1,20}e-[0-9]{1,2}", text):
        raise Mistake(f"{shown(text)} is not a number of 0 or more", "write it like 2 or 0.25")
    return float(text)


_FLAGS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def flag(value: object) -> bool:
    text = scalar(value, "true")
    if text.lower() not in _FLAGS:
        raise Mistake(f"{shown(text)} is neither true nor false", "write true or false")
    return _FLAGS[text.lower()]


def matching(pattern: str, what: str, fix: str, *json_types: str) -> PlainValidator:
    def parse(value: object) -> str:
        text = scalar(value, "name")
        if not re.fullmatch(pattern, text, re.ASCII):
            lowered = re.fullmatch(pattern, text.lower(), re.ASCII)
            advice = f"write {text.lower()}: Slurm stores it in lower case" if lowered else fix
            raise Mistake(f"{shown(text)} is not {what}", advice)
        return text

    return parsed(parse, *json_types)


def choice(*words: str) -> tuple[PlainValidator, WithJsonSchema]:
    def parse(value: object) -> str:
        text = scalar(value, words[0])
        if text.lower() not in words:
            fix = did_you_mean(text, words, f"use one of {', '.join(words)}")
            raise Mistake(f"{shown(text)} is not known", fix)
        return text.lower()

    return PlainValidator(parse), WithJsonSchema({"type": "string", "enum": list(words)})


def line(value: object) -> str:
    text = scalar(value, '"some words"')
    if len(text) > MAX_LINE:
        raise Mistake(f"has {len(text):,} characters", f"shorten it to {MAX_LINE:,} or fewer")
    if len(text.splitlines()) > 1:
        raise Mistake("holds a line break", "write it on one line, or after >- and not |")
    if unfit := prose.first_unfit(text):
        raise Mistake(
            f"holds the invisible character U+{ord(unfit):04X} at position {text.index(unfit) + 1}",
            "remove that character, or retype the text",
        )
    return text


def _date(value: object) -> datetime.date:
    text = scalar(value, "2027-01-31")
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise Mistake(f"{shown(text)} is not a date", "write it like 2027-01-31") from None


def _local_path(value: object, info: ValidationInfo) -> Path:
    """Relative to the folder of cluster.yaml. A leading ~ is left for the reader of the file."""
    text = line(value)
    if text.startswith("~"):
        return Path(text)
    return (Path((info.context or {}).get("folder", "")) / text).absolute()


def listed(value: object) -> object:
    """One value, or several with commas, where a list belongs."""
    if isinstance(value, str):
        return [item for item in re.split(r"[,\s]+", value) if item]
    return value


def or_scalar(full: object) -> BeforeValidator:
    return BeforeValidator(listed, json_schema_input_type=str | full)


def short_form(accepted: object) -> BeforeValidator:
    """Tells the JSON Schema what a section's `long_form` takes."""
    return BeforeValidator(lambda value: value, json_schema_input_type=accepted)


_AS_TEXT = PlainSerializer(lambda value: value.text, when_used="json")
_AS_STR = PlainSerializer(str, when_used="json")

Time = Annotated[Duration, parsed(Duration.parse), _AS_TEXT]
Size = Annotated[Mebibytes, parsed(Mebibytes.parse), _AS_TEXT]
Hosts = Annotated[Hostlist, parsed(Hostlist.parse, "array"), _AS_STR]
Addresses = Annotated[Hostlist, parsed(lambda v: Hostlist.parse(v, colons=True), "array"), _AS_STR]
Whole = Annotated[int, whole()]
Positive = Annotated[int, whole(1)]
Port = Annotated[int, whole(1, 65535)]
Weight = Annotated[float, parsed(weight, "number")]
Flag = Annotated[bool, parsed(flag, "boolean")]
Line = Annotated[str, parsed(line)]
Date = Annotated[datetime.date, parsed(_date), _AS_STR]
LocalPath = Annotated[Path, PlainValidator(_local_path, json_schema_input_type=str), _AS_STR]
HostPath = Annotated[
    str, matching(r"/[\w.+@/-]{1,500}", "a plain absolute path", "write it like /srv/slurm")
]
Name = Annotated[str, matching(NAME, "a name", "use letters, digits, '-', '_', '.'")]
Host = Annotated[str, matching(r"\w[\w.-]{0,252}", "one host", "write it like db01")]
DatabaseName = Annotated[
    str, matching(DATABASE_NAME, "a name", "use a-z, digits, '-', '_' and '.'")
]
UnixName = Annotated[
    str, matching(UNIX_NAME, "a Unix name", "use letters, digits, '-', '_', '.' and '@'")
]
MailAddress = Annotated[
    str,
    matching(
        r"[\w.!#$%&'*+/=?^~-]+@\w[\w.-]*", "a mail address", "write it like slurm@example.org"
    ),
]
Variable = Annotated[str, matching(r"[A-Za-z_]\w*", "a variable's name", "write it like MY_NAME")]
Names = Annotated[list[Name], or_scalar(list[str])]
DatabaseNames = Annotated[list[DatabaseName], or_scalar(list[str])]
UnixNames = Annotated[list[UnixName], or_scalar(list[str])]


def _conf_value(value: object) -> str | list[str] | None:
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [scalar(item, "Key: value") for item in value]
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value == "" else scalar(value, "Key: value")


ConfKey = Annotated[str, matching(r"[A-Za-z0-9]{1,64}", "a Slurm key", "write it as Key: value")]
ConfValue = Annotated[
    str | list[str] | None,
    PlainValidator(_conf_value, json_schema_input_type=str | float | bool | list[str] | None),
    PlainSerializer(lambda value: value),
]
Conf = dict[ConfKey, ConfValue]
