"""Runs a module of Ansible as Python would, but compiles each of the module's files only once.

Ansible sends every task as a zip file of source code, and compiling that code is half of a task's
time. The cache holds none of a task's arguments, and is gone after a reboot.
"""

import contextlib
import hashlib
import marshal
import os
import sys
import zipimport
from types import CodeType

CACHE = "/run/clustergen-modules"


class _Importer(zipimport.zipimporter):
    def _name_in_zip(self, fullname: str) -> str:
        stem = self.prefix + fullname.rpartition(".")[2]
        return f"{stem}/__init__.py" if self.is_package(fullname) else f"{stem}.py"

    def get_filename(self, fullname: str) -> str:
        """zipimport's own compiles the file to find its name."""
        return f"{self.archive}/{self._name_in_zip(fullname)}"

    def get_code(self, fullname: str) -> CodeType:
        name = self._name_in_zip(fullname)
        source = self.get_data(name)
        key = hashlib.sha256(f"{sys.version} {name} ".encode() + source).hexdigest()
        path, draft = f"{CACHE}/{key}", f"{CACHE}/draft-{os.getpid()}"
        with contextlib.suppress(OSError), open(path, "rb") as cached:
            kept: CodeType = marshal.loads(cached.read())
            return kept
        code = compile(source, name, "exec", dont_inherit=True)
        with contextlib.suppress(OSError):
            os.makedirs(CACHE, 0o700, exist_ok=True)
            with open(draft, "wb") as file:
                marshal.dump(code, file)
            os.replace(draft, path)
        return code


def _importer_for(path: str) -> _Importer:
    if "_payload.zip" not in path:
        raise ImportError(path)
    return _Importer(path)


def main(arguments: list[str]) -> None:
    """Ansible names a file, or with pipelining writes the program to standard input."""
    sys.argv = arguments or [""]
    name = arguments[0] if arguments else "<stdin>"
    with open(name if arguments else 0, "rb", closefd=bool(arguments)) as file:
        program = compile(file.read(), name, "exec", dont_inherit=True)
    sys.path_hooks.insert(0, _importer_for)
    exec(program, vars(sys.modules["__main__"]))
