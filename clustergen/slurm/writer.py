"""Writes settings so that Slurm reads back exactly the text that it was given."""

import re

from clustergen.findings import Refused
from clustergen.slurm import prose
from clustergen.slurm.config import Setting, Settings


def can_quote(value: str) -> bool:
    """Slurm takes double quotes as text only inside a word, as in "a","b"."""
    is_word = not re.search(r"\s", value) and not value.endswith("\\")
    return '"' not in value or (is_word and not re.fullmatch(r'"[^"]*"?', value))


def pair(setting: Setting) -> str:
    """Key=value. A # starts a comment even inside quotes, and a backslash protects anything."""
    key, value = setting.key, setting.value
    if not key.isalnum() or not can_quote(value) or not prose.is_writable(key, value):
        message = f"{key!r} has a value that Slurm's files cannot hold"
        raise Refused.of("bad-value", message, "remove quotes and line breaks", setting.place)
    text = value.replace("\\", "\\\\").replace("#", "\\#")
    plain = text and not re.search(r"\s", text) and not text.endswith("\\")
    return f"{key}={text}" if plain else f'{key}="{text}"'


def line(record: Settings) -> str:
    return " ".join(map(pair, record))
