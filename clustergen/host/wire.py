"""What crosses SSH: calls of the host code's functions, and their answers.

mypy checks a call's arguments and its answer against the function. Both ends always run the same
code, so this format can change freely. For that reason, nothing that is stored may use it.
"""

from __future__ import annotations

import enum
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from typing import ParamSpec  # novermin

    _Arguments = ParamSpec("_Arguments")  # novermin
_Answer = TypeVar("_Answer", covariant=True)

# JSON has no word for a type, so a typed value is an object with this key and its items.
_TYPE = "@type"
_PLAIN = {str, int, float, bool, type(None)}
_OUR_MODULES = ("clustergen.host.", "clustergen.findings")


def _name(named: Any) -> str:
    return f"{named.__module__}:{named.__qualname__}"


@functools.cache
def _named(name: str) -> Any:
    module, _, own = name.partition(":")
    if not module.startswith(_OUR_MODULES):
        raise ValueError(f"{name} is not part of the code that runs on the hosts")
    return getattr(import_module(module), own, None)


class Call(Generic[_Answer]):
    def __init__(self, function: str, arguments: Sequence[Any], keywords: Mapping[str, Any]):
        self.function, self.arguments, self.keywords = function, arguments, keywords

    def run(self) -> _Answer:
        answer: _Answer = _named(self.function)(*self.arguments, **self.keywords)
        return answer


def call(
    function: Callable[_Arguments, _Answer],
    /,
    *arguments: _Arguments.args,
    **keywords: _Arguments.kwargs,
) -> Call[_Answer]:
    return Call(_name(function), arguments, keywords)


def _encoded_items(items: Any) -> list[Any]:
    return [item if type(item) in _PLAIN else _encoded(item) for item in items]


def _encoded(value: Any) -> Any:
    if isinstance(value, list):
        return _encoded_items(value)
    if isinstance(value, Mapping) and all(type(key) is str and key != _TYPE for key in value):
        return dict(zip(value, _encoded_items(value.values())))
    if isinstance(value, Mapping):
        return {_TYPE: "dict", "items": _encoded_items(map(list, value.items()))}
    if isinstance(value, enum.Enum):
        return {_TYPE: _name(type(value)), "items": [value.value]}
    if isinstance(value, Call):
        return {_TYPE: "call", "items": _encoded_items(vars(value).values())}
    if isinstance(value, (tuple, set, frozenset)):
        kind = _name(type(value)) if hasattr(value, "_fields") else type(value).__name__
        return {_TYPE: kind, "items": _encoded_items(value)}
    return value


def _decoded(found: dict[str, Any]) -> Any:
    """A host's answer can name only a record or an enum, so reading it runs nothing."""
    if _TYPE not in found:
        return found
    name, items = found[_TYPE], found["items"]
    if name == "call":
        return Call(*items)
    if name in ("tuple", "set", "frozenset", "dict"):
        return {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}[name](items)
    kind = _named(name)
    if not (isinstance(kind, type) and issubclass(kind, (tuple, enum.Enum))):
        raise ValueError(f"{name} is no record and no enum")
    return kind(*items)


def dumps(value: object) -> str:
    return json.dumps(_encoded(value))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_decoded)
