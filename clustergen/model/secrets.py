"""Where the site's secrets come from. The model names them, and holds none.

Any section that has the fields NAME_file and NAME_env names a secret.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clustergen.model.values import Section


class SecretSource(NamedTuple):
    path: tuple[str, ...]  # of the field that is set
    file: Path | None
    variable: str | None


def _sources(section: Section, above: tuple[str, ...]) -> Iterator[tuple[str, SecretSource]]:
    for field, value in vars(section).items():
        if isinstance(value, Section) and getattr(value, "enabled", True):
            yield from _sources(value, (*above, field))
        elif field.endswith("_env"):
            name = field.removesuffix("_env")
            if (file := getattr(section, f"{name}_file")) or value:
                path = (*above, f"{name}_file" if file else field)
                yield ".".join((*above, name)), SecretSource(path, file, value)


def secret_sources(cluster: Section) -> dict[str, SecretSource]:
    """Those that the model sets, each by a name such as directory.password."""
    return dict(_sources(cluster, ()))
