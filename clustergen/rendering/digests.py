"""The digest that a role's receipt holds. A host is due for the role when it has another.

It covers what decides the role's work: its folder as parsed, the modules that its tasks name, the
host code that those import, and its inputs. Comments and documentation are left out.

A role that restarts a service has a digest of two parts. The first covers only what the service
loads, so that a change of the role's own code restarts nothing.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from clustergen import host_bundle
from clustergen.host.spec.driver import DriverSpec
from clustergen.rendering import collection
from clustergen.rendering.roles.spec import Inputs, RoleSpec

_MODULE = re.compile(rb"clustergen\.slurm\.(\w+):")
# Every role leaves a receipt, which sets nothing up.
_BOOKKEEPING = b"clustergen_receipt"
_IMPORT = re.compile(rb"from (clustergen[\w.]*) import (\([^)]*\)|.*)")
_PROSE = re.compile(rb'(?m)^ *(?:#.*|(?:(?:DOCUMENTATION|EXAMPLES|RETURN) = r?)?"""(?s:.*?)""")\n')


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


@cache
def _code(path: str) -> bytes:
    source = collection.files().get(path) or host_bundle.sources()[path]
    return b"\n".join(filter(None, _PROSE.sub(b"", source).splitlines()))


@cache
def _used_by(path: str) -> list[str]:
    """The host code that a file imports, and the data files in the folders beside it."""
    found, folder = [], path.rpartition("/")[0]
    for package, names in _IMPORT.findall(_code(path)):
        stem = package.decode().replace(".", "/")
        found += [
            f"{stem}.py",
            *(f"{stem}/{name}.py" for name in re.findall(r"\w+", names.decode())),
        ]
    if b"pkgutil.get_data" in _code(path):
        found += (n for n in host_bundle.sources() if n.startswith(folder) and n.endswith(".ini"))
    return [name for name in found if name in host_bundle.sources()]


def _with_imports(paths: Iterable[str]) -> list[str]:
    found, pending = set(), list(paths)
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _used_by(path)
    return sorted(found)


def _sources(role: str) -> Iterator[bytes]:
    folders = tuple(f"roles/{role}/{name}/" for name in ("defaults", "tasks", "templates", "vars"))
    modules = set()
    for path, content in collection.files().items():
        if path.startswith(folders):
            is_yaml = path.endswith(".yml")
            yield json.dumps(collection.parsed(path)).encode() if is_yaml else content
            modules |= set(_MODULE.findall(content)) - {_BOOKKEEPING}
    yield from map(_code, _with_imports(f"plugins/modules/{name.decode()}.py" for name in modules))


@cache
def _of_source(role: str) -> str:
    return hashlib.sha256(b"\0".join(_sources(role))).hexdigest()


def _templates(role: str) -> list[str]:
    folder = f"roles/{role}/templates/"
    return [text.decode() for path, text in collection.files().items() if path.startswith(folder)]


def role_digest(spec: RoleSpec, inputs: Inputs, files: Mapping[str, str]) -> str:
    texts = [files[name] for name in (*inputs.files, *inputs.reads)]
    host_code = host_bundle.digest() if spec.runs_host_code else ""
    given = [host_code, inputs.variables, texts]
    whole = digest(json.dumps([_of_source(spec.folder), *given]))[:16]
    if not spec.restarts:
        return whole
    return f"{digest(json.dumps([_templates(spec.folder), *given]))[:16]}-{whole}"


def loads_the_same(one: str, other: str) -> bool:
    """Whether two digests of a role differ at most in code that its service does not load."""
    return one.partition("-")[0] == other.partition("-")[0]


def driver_digest(of_role: str, wanted: DriverSpec) -> str:
    """By host, so that one group's new driver is nothing to the others."""
    # The branches that can run the cards matter only where there is no driver yet.
    asked = wanted._replace(first_branch=None, last_branch=None)
    return digest(json.dumps([of_role, asked]))[:16]
