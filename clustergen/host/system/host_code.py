"""Unpacks the bundle on a host. Compiled and on disk, it starts three times faster than zipped."""

import io
import os
import shutil
import sys
import tempfile
from pathlib import Path

from clustergen.host.core import atomic
from clustergen.host.core.text_files import text_of
from clustergen.host.spec.replies import Changes
from clustergen.host.system import files

HOME = Path("/usr/local/lib/clustergen")
_PROGRAMS = Path("/usr/local")
# Each program's module, and the arguments for the `main` of that module.
_LAUNCHERS = {
    "sbin/clustergen-node": ("rpc", "sys.argv[1:]"),
    "sbin/clustergen-health": ("rpc", '["health"]'),
    "sbin/clustergen-kill-failed": ("rpc", '["kill-failed"]'),
    "sbin/clustergen-mail": ("rpc", '["mail"]'),
    "sbin/clustergen-prolog": ("rpc", '["prolog"]'),
    "bin/clustergen-why": ("why.output", "sys.argv[1:]"),
}


def _folder(digest: str) -> Path:
    return HOME / f"{digest}-{sys.implementation.cache_tag}"


def python_for_ansible(digest: str) -> str:
    """Empty if this version of the code is not installed."""
    program = _folder(digest) / "python"
    return str(program) if os.access(program, os.X_OK) else ""


def _module_launcher(folder: Path) -> str:
    """A module then imports this code from the folder that it chooses itself."""
    return (
        f"#!{sys.executable}\nimport sys\nsys.path[0] = {str(folder / 'clustergen/host/core')!r}\n"
        "from module_runner import main\ndel sys.path[0]\nmain(sys.argv[1:])\n"
    )


def _unpack(bundle: bytes, folder: Path) -> None:
    """The folder has its name only once it is whole."""
    import compileall  # slow to import, and few callers unpack
    import zipfile

    atomic.make_folders(HOME)
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        draft = Path(scratch, "draft")
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            archive.extractall(draft)
        compileall.compile_dir(draft, ddir=str(folder), quiet=2)
        (draft / "python").write_text(_module_launcher(folder))
        (draft / "python").chmod(0o755)
        atomic.sync_tree(draft)
        draft.rename(folder)
    atomic.sync(HOME)


def _discard(folder: Path) -> None:
    """It loses its name first, or what a kill left of it would pass for whole."""
    nameless = folder.rename(HOME / f"old-{os.urandom(4).hex()}")
    atomic.sync(HOME)
    shutil.rmtree(nameless)


def install(digest: str, bundle: bytes, dry_run: bool) -> Changes:
    """`bundle` is the zipped code. It may be empty where the code with this digest is unpacked."""
    os.umask(0o022)
    folder = _folder(digest)
    launchers = {
        _PROGRAMS / name: f"#!{sys.executable} -IS\nimport sys\n"
        f"sys.path.insert(0, {str(folder)!r})\n"
        f"from clustergen.host.{module} import main\nsys.exit(main({arguments}))\n"
        for name, (module, arguments) in _LAUNCHERS.items()
    }
    due = {p: text for p, text in launchers.items() if text_of(str(p)) != text}
    changes = [f"install {path}" for path in (*([] if folder.is_dir() else [folder]), *due)]
    if not dry_run:
        if not folder.is_dir():
            files.forget_copies_of_secrets()
            _unpack(bundle, folder)
        for path, text in due.items():
            atomic.make_folders(path.parent)
            atomic.write(path, text.encode(), 0o755)
        for old in list(HOME.iterdir()):
            if old.is_dir() and old != folder:
                _discard(old)
    return {"changed": bool(changes), "changes": changes}
