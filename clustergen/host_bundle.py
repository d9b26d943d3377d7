"""The code that runs on the hosts, as one zip file with pynvml.

The collection's action plugin runs this file too, so it needs only the standard library.
"""

import hashlib
import io
import zipfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).parent


@cache
def sources() -> dict[str, bytes]:
    """Our own files, by their names in the zip file."""
    paths = [_PACKAGE / name for name in ("findings.py", "hostlist.py", "textfile.py")]
    paths += (path for kind in ("py", "ini") for path in _PACKAGE.glob(f"host/**/*.{kind}"))
    own = {f"clustergen/{path.relative_to(_PACKAGE)}": path.read_bytes() for path in sorted(paths)}
    return {"clustergen/__init__.py": b"", **own}


def _pynvml() -> Path | None:
    found = find_spec("pynvml")
    return Path(found.origin) if found and found.origin else None


@cache
def digest() -> str:
    """pynvml's version is left out, or two admins with different ones would undo each other."""
    whole = hashlib.sha256(b"with pynvml" if _pynvml() else b"")
    for name, content in sources().items():
        whole.update(b"%s %d %s" % (name.encode(), len(content), content))
    return whole.hexdigest()[:16]


@cache
def archive() -> bytes:
    """Its comment is the digest. It is not compressed, as zlib's output varies."""
    pynvml, buffer = _pynvml(), io.BytesIO()
    members = {**sources(), **({"pynvml.py": pynvml.read_bytes()} if pynvml else {})}
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.comment = digest().encode()
        for name, content in members.items():
            bundle.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()
