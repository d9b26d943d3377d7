"""Writes settings so that Slurm reads back exactly the text that it was given."""

from clustergen.findings import Refused, error
from clustergen.slurm.config import Setting, Settings


def pair(setting: Setting) -> str:
    """Key=value. A # starts a comment even inside quotes, and a backslash protects anything."""
    key, value = setting.key, setting.value
    if not key.isalnum() or '"' in value or not value.isprintable():
        message = f"{key!r} has a value that Slurm's files cannot hold"
        raise Refused(error("bad-value", message, "remove quotes and line breaks", setting.place))
    text = value.replace("\\", "\\\\").replace("#", "\\#")
    plain = text and " " not in text and not text.endswith("\\")
    return f"{key}={text}" if plain else f'{key}="{text}"'


def line(record: Settings) -> str:
    return " ".join(map(pair, record))
