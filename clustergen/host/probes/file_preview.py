"""For `plan --diff`: what the roles would change in this host's files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clustergen.host.core import diffs
from clustergen.host.services import firewall
from clustergen.host.system import distribution, files
from clustergen.host.wire import Call


class Description(NamedTuple):
    """What the roles' templates depend on."""

    distribution: str
    has: Sequence[str]  # its kind of firewall, and SELinux if it has that
    values: Mapping[str, Mapping[str, object]]  # by role


def describe(asked: Mapping[str, Mapping[str, Call[object]]]) -> Description:
    has = [firewall.tool(), *(["selinux"] if distribution.has_selinux() else [])]
    values = {role: {name: one.run() for name, one in asked[role].items()} for role in asked}
    return Description(distribution.current().name, has, values)


def preview(
    texts: Mapping[str, str | None], edits: Sequence[Call[object]]
) -> list[diffs.FileChange]:
    """`texts` are whole files by path, and `edits` are dry runs."""
    with diffs.collected() as changes:
        files.write_all(texts, dry_run=True)
        for edit in edits:
            edit.run()
    return changes
