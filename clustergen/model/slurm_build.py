"""The folder that `build-slurm` leaves: a signed repository, and a record of what it is."""

import json
from pathlib import Path
from typing import NamedTuple

from clustergen.findings import Place, Refused

RECORD, KEY = "build.json", "key.asc"
_FIX = "run `clustergen build-slurm -o {}`"


class Build(NamedTuple):
    version: str  # such as 24.11.5
    system: str
    machine: str  # as `uname -m` prints it
    recipe: str  # a digest of all that went into it
    files: dict[str, str]  # each one's SHA-256, by its path in the folder

    @property
    def release(self) -> str:
        return self.version[:5]

    @property
    def index_files(self) -> list[str]:
        """The files from which a package manager knows what the packages are."""
        return [name for name in self.files if not name.endswith((".deb", ".rpm", KEY))]


def read(folder: Path, place: Place | None = None, release: str | None = None) -> Build:
    """With `release`, a build of any other is refused too."""
    folder, place = folder.expanduser(), place or Place(str(folder))
    try:
        build = Build(**json.loads((folder / RECORD).read_bytes()))
        absent = [name for name in build.files if not (folder / name).is_file()]
    except (OSError, ValueError, TypeError):
        message = f"{folder} holds no build of Slurm"
        raise Refused.of("slurm-build", message, _FIX.format(folder), place) from None
    if absent:
        message = f"the build of Slurm in {folder} has lost {absent[0]}"
        raise Refused.of("slurm-build", message, _FIX.format(folder), place)
    if release not in (None, build.release):
        message = f"the model is for Slurm {release}, and {folder} has {build.version}"
        raise Refused.of("slurm-build", message, _FIX.format(folder), place)
    return build
