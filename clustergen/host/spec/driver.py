"""The NVIDIA driver that a node should have, and the one that it has."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class DriverFacts(NamedTuple):
    """The driver that a node has. With no arguments, there is none."""

    loaded: Sequence[str] | None = None  # the module's version, and its kind
    nvml_error: str | None = "LibraryNotFound"  # why NVML does not start
    ours: bool = False  # clustergen installed it


class DriverSpec(NamedTuple):
    version: str | None = None  # a branch or a version; None: whichever is there
    modules: str | None = None  # open or proprietary; None: whichever is there
    new_modules: str = "proprietary"  # those to install
    cuda: str | None = None
    fabric_manager: bool = False
    first_branch: int | None = None  # the first and the last that can run the node's cards
    last_branch: int | None = None

    @classmethod
    def of_a_role(cls, variables: Mapping[str, Any]) -> DriverSpec:
        """A variable that is empty or 0 asks for nothing."""
        return cls(**{name: value for name, value in variables.items() if value})

    def may_install(self, version: str) -> bool:
        """Of a package's version, or a branch."""
        branch = upstream(version).partition(".")[0]
        if self.version or not branch.isdecimal():
            return bool(self.version) and is_version(self.version, version)
        return (self.first_branch or 0) <= int(branch) <= (self.last_branch or int(branch))

    @property
    def branches(self) -> str:
        first, last = self.first_branch, self.last_branch
        return f"{first or 'up'} to {last}" if last else f"{first} or later" if first else ""

    def accepts(self, version: str, modules: str) -> bool:
        return is_version(self.version, version) and self.modules in (None, modules)

    def needs_install(self, present: DriverFacts) -> bool:
        """Only for what packages can put right. Other faults of NVML are for `validate` to name.

        Where the model asks for no driver in particular, a broken one of the site's is the site's.
        """
        if not (self.version or self.modules or present.ours):
            return present.nvml_error == "LibraryNotFound"
        fits = present.loaded and self.accepts(*present.loaded)
        return not fits or present.nvml_error in ("LibraryNotFound", "LibRmVersionMismatch")

    def __str__(self) -> str:
        modules = f" with the {self.modules} modules" if self.modules else ""
        return f"{self.version or 'any version'}{modules}"


def is_version(wanted: str | None, version: str) -> bool:
    return wanted is None or f"{upstream(version)}.".startswith(f"{wanted}.")


def upstream(version: str) -> str:
    """550.163.01 of 3:550.163.01-2~deb13u1."""
    return re.split(r"[-~+]", version.rpartition(":")[2])[0]
