"""The digest that a role's receipt holds. A host is due for the role when it has another.

It covers what decides the role's work: its folder and the shared variables as parsed, the modules
that its tasks name, the host code that those import, and its inputs. Comments are left out.

A role that restarts a service has a digest of two parts. The first covers only what the service
loads, so that a change of the role's own code restarts nothing.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from clustergen import host_bundle
from clustergen.host.spec.driver import DriverSpec
from clustergen.rendering import collection
from clustergen.services.spec import Inputs, RoleSpec

_MODULE = re.compile(rb"clustergen\.slurm\.(\w+):")
# Every role leaves a receipt, which sets nothing up.
_BOOKKEEPING = b"clustergen_receipt"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for field in ("body", "orelse", "finalbody", "handlers"):
        for statement in getattr(node, field, ()):
            yield statement
            yield from _statements(statement)


def _is_prose(statement: ast.AST) -> bool:
    """A docstring, or a module's page for `ansible-doc`."""
    if isinstance(statement, ast.Assign):
        return getattr(statement.targets[0], "id", "") in ("DOCUMENTATION", "EXAMPLES", "RETURN")
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _read(path: str) -> tuple[bytes, list[str]]:
    return _code_and_imports(path, collection.files().get(path) or host_bundle.sources()[path])


@cache
def _code_and_imports(path: str, source: bytes) -> tuple[bytes, list[str]]:
    """A file's code as text, which no version of Python changes, and the host code that it uses."""
    lines, used = source.splitlines(), []
    for one in _statements(ast.parse(source)) if path.endswith(".py") else ():
        if isinstance(one, ast.ImportFrom) and (stem := (one.module or "").replace(".", "/")):
            used += [f"{stem}.py", *(f"{stem}/{alias.name}.py" for alias in one.names)]
        elif isinstance(one, ast.stmt) and _is_prose(one):
            for number in range(one.lineno - 1, one.end_lineno or 0):
                lines[number] = b""
    data = f"{path.removesuffix('.py')}s/"  # as distribution.py has distributions/
    used += (name for name in host_bundle.sources() if name.startswith(data))
    code = b"\n".join(line for line in lines if line and not line.lstrip().startswith(b"#"))
    return code, [name for name in used if name in host_bundle.sources()]


def _with_imports(paths: Iterable[str]) -> list[str]:
    found, pending = set(), list(paths)
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _read(path)[1]
    return sorted(found)


def _sources(role: str) -> Iterator[bytes]:
    folders = tuple(f"roles/{role}/{name}/" for name in ("defaults", "tasks", "templates", "vars"))
    modules = set()
    for path, content in collection.files().items():
        if path.startswith(folders):
            is_yaml = path.endswith(".yml")
            yield json.dumps(collection.parsed(path)).encode() if is_yaml else content
            modules |= set(_MODULE.findall(content)) - {_BOOKKEEPING}
    yield json.dumps(collection.role_variables("clustergen_host", "main")).encode()
    for path in _with_imports(f"plugins/modules/{name.decode()}.py" for name in modules):
        yield _read(path)[0]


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
