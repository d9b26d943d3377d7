"""Where packages come from: the model's repositories, and the parts of Debian that are not free."""

from __future__ import annotations

import base64
import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.system import distribution, files, packages


def repository_files(repositories: Sequence[Json]) -> dict[str, str | None]:
    return packages.manager().repository_files(repositories, distribution.current().codename)


def component_files() -> dict[str, str]:
    components = distribution.current().values["system"]["components"].split()
    return packages.manager().component_files(components) if components else {}


def _write_one(name: str, text: str | None, dry_run: bool) -> bool:
    if text is None or Path(name).name.startswith("clustergen"):
        return bool(files.write_all({name: text}, dry_run))
    return files.edit(Path(name), text, dry_run)


def write(texts: Mapping[str, str | None], dry_run: bool = False) -> bool:
    changed = False
    for name, text in texts.items():
        changed |= _write_one(name, text, dry_run)
    if changed and not dry_run:
        packages.manager().refresh()  # what a failure leaves out is named when it is installed
    return changed


def try_repositories(repositories: Sequence[Json]) -> bool:
    return write(repository_files(repositories), dry_run=True)


def _tried_from(repository: Json, scratch: str) -> Json:
    """A repository that `apply` has yet to copy here is tried by its index alone."""
    for name, content in repository.get("index", {}).items():
        files.make_folder(Path(scratch, name).parent)
        Path(scratch, name).write_bytes(base64.b64decode(content))
        Path(scratch, name).chmod(0o644)
    return {**repository, "url": f"file://{scratch}"} if "index" in repository else repository


@contextlib.contextmanager
def preview(
    repositories: Sequence[Json], unfree: bool, fresh: bool
) -> Iterator[tuple[packages.Manager, str]]:
    """The package manager as `apply` will have it, and its complaint. The host is not changed."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        tried = [_tried_from(repository, scratch) for repository in repositories]
        texts = {**repository_files(tried), **(component_files() if unfree else {})}
        if fresh or write(texts, dry_run=True):
            with packages.manager().with_trial_sources(texts) as manager:
                yield manager, manager.refresh().err.strip()
        else:
            yield packages.manager(), ""
