"""Keeps what takes long to build, such as a system's root or Slurm's packages."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from clustergen.sysroot.bootstrap import run

_USERS_OWN = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
_USUAL = f"{_USERS_OWN if os.geteuid() else '/var/cache'}/clustergen"
CACHE = Path(os.environ.get("CLUSTERGEN_LAB_CACHE", _USUAL)).expanduser()


def cached(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    path = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = CACHE / f"{name}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            draft.chmod(0o755)
            try:
                build(draft)
            except KeyboardInterrupt:
                shutil.rmtree(draft, ignore_errors=True)
                raise
            run("sync", "--file-system", draft)  # or a power cut could leave cut files for good
            draft.rename(path)
    return path
