"""A lab whose admin is not root, has installed clustergen from its wheel, and has no checkout.

The admin exists only in a mount namespace of each command's own, so this machine gets no new user.
"""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from clustergen.lab import registry
from tests.support.labs import Lab, lab_in
from tests.support.sites import ROOT, Runner

_UID = 64999  # from a range that Debian gives to no user
_PYTHON = "/usr/bin/python3"  # the Python of the tests may be in root's home


class AdminsLab(Lab):
    @property
    def home(self):
        return self.folder.parent

    def shell(self, script):
        """Unbuffered, so that results and messages arrive in the order that a terminal shows."""
        path = f"PATH={self.home}/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        return ["env", path, "LANG=C.UTF-8", "PYTHONUNBUFFERED=1", "sh", "-ec", script]

    def admins_shell(self, script):
        home, entry = self.home, registry.socket_of(self.folder)
        steps = [
            # ssh_config stays root's, because root's ssh refuses a config that another user owns.
            ["chown", _UID, self.folder, self.folder / "keys", self.folder / "keys/id", entry],
            ["mount", "--bind", home / "passwd", "/etc/passwd"],
            ["mount", "-t", "tmpfs", "tmpfs", ROOT],
            # Of the folder that only root may enter, the admin sees this lab's socket.
            ["touch", home / "entry" / entry.name],
            ["mount", "--bind", entry, home / "entry" / entry.name],
            ["mount", "--rbind", home / "entry", entry.parent],
            [
                *("exec", "setpriv", f"--reuid={_UID}", f"--regid={_UID}", "--clear-groups"),
                *("--reset-env", *self.shell(script)),
            ],
        ]
        lines = (shlex.join(map(str, step)) for step in steps)
        return ["unshare", "--mount", "sh", "-ec", "\n".join(lines)]


@contextlib.contextmanager
def admins_lab(model):
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="pytest-admin-") as name:
        home, python = Path(name), f"{name}/venv/bin/python"
        os.chown(home, _UID, _UID)
        (home / "entry").mkdir()
        (home / "passwd").write_text(f"admin:x:{_UID}:{_UID}::{home}:/bin/sh\n")
        subprocess.run([_PYTHON, "-m", "venv", "--without-pip", home / "venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", ROOT]
        subprocess.run(pip, check=True)
        installed = Runner(program=[home / "venv/bin/clustergen"])
        with lab_in(home / "ml", model, kind=AdminsLab, cli=installed) as lab:
            yield lab
