"""Runs a module as Ansible does, on a host whose files are in a folder.

The host's programs are stand-ins here. The lab runs the modules against the real ones.
"""

import json
import os
import pwd
import re
import runpy
import subprocess

import pytest
from ansible.module_utils.testing import patch_module_args

from clustergen.host.core import apply_lock, programs, state
from clustergen.host.slurm import (
    account_removal,
    closed_partitions,
    config_files,
    controller,
    daemon_files,
    daemons,
    database,
    drain_reasons,
    keys,
    reservations,
)
from clustergen.host.spec import settings
from clustergen.host.system import (
    distribution,
    files,
    host_code,
    hosts_file,
    receipts,
    secret_files,
    users,
)
from plugins.module_utils import host_code as module_utils

SECRETS = ("munge.key", "webhook", "password.conf", "jwt.key")


class Host:
    def __init__(self, folder, capsys):
        self.folder, self.capsys = folder, capsys
        self.answers, self.commands = {}, []

    def run_program(self, command, input="", **options):
        """`answers` maps a pattern to an output, or to a status other than 0."""
        self.commands.append(line := " ".join([*command, input]).strip())
        answer = next((a for pattern, a in self.answers.items() if re.search(pattern, line)), "")
        status, out = (answer, "") if isinstance(answer, int) else (0, answer)
        return subprocess.CompletedProcess(command, status, out, "")

    def ran(self, pattern):
        return [line for line in self.commands if re.search(pattern, line)]

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if path.suffix != ".lock"}

    def module(self, module, check=False, **arguments):
        internal = {"_ansible_check_mode": check, "_ansible_diff": True, "_ansible_no_log": True}
        given = {"host_code_digest": "digest", **arguments, **internal}
        with patch_module_args(given), pytest.raises(SystemExit):
            runpy.run_module(f"plugins.modules.{module}", run_name="__main__")
        return json.loads(self.capsys.readouterr().out)

    def converges(self, module, **arguments):
        """Check mode tells what the run then does and writes nothing; a second run does nothing."""
        before = self.files()
        foreseen = self.module(module, check=True, **arguments)
        assert foreseen.get("changed") and self.files() == before, foreseen
        done = self.module(module, **arguments)
        assert done.get("changed") and done["diff"] == foreseen["diff"], done
        assert not self.module(module, **arguments)["changed"]
        return done


@pytest.fixture
def host(tmp_path, monkeypatch, capsys):
    if os.getuid() != 0:
        pytest.skip("the modules run as root")
    host, kept, root = Host(tmp_path, capsys), tmp_path / "state", pwd.getpwuid(0)
    for module, name, value in (
        *((module, "STATE", kept) for module in (state, receipts, files, daemons)),
        (account_removal, "LAST_DECLARED", kept / "accounts.json"),
        (account_removal, "RECORD", kept / "declared-accounts.json"),
        (keys, "STATE", kept),
        (apply_lock, "_LOCK", tmp_path / "apply.lock"),
        (apply_lock, "_STEP", tmp_path / "step.lock"),
        (closed_partitions, "remember", lambda keeps_state: None),
        (closed_partitions, "close_again", lambda declared: None),
        (config_files, "_PREVIOUS", kept / "previous.json"),
        (config_files, "_PREVIOUS_ADDRESSES", kept / "previous-addresses.json"),
        (controller, "_LOADED_TEXTS", kept / "texts.json"),
        (daemon_files, "_OF_SLURM", (str(tmp_path / "slurmdbd.conf"),)),
        (daemon_files, "_REMEMBERED", tmp_path / "remembered.json"),
        (database, "PASSWORD_FILE", str(tmp_path / "password.conf")),
        (distribution, "current", lambda: distribution.identify("ID=debian\nVERSION_ID=13")),
        (drain_reasons, "_RECORD", kept / "drain-reasons.json"),
        (settings, "SECRET_FILES", [str(tmp_path / name) for name in SECRETS]),
        (host_code, "HOME", tmp_path / "lib"),
        (host_code, "_PROGRAMS", tmp_path),
        (hosts_file, "_HOSTS", tmp_path / "hosts"),
        (keys, "KEYS", {name: str(tmp_path / f"{name}.key") for name in ("munge", "jwt")}),
        (keys, "_LOADED", kept / "keys.json"),
        (reservations, "_record", lambda: kept / "reservations.json"),
        (secret_files, "_RECORD", kept / "secrets.json"),
        (module_utils, "_make_importable", lambda digest, archive: True),
        (programs.subprocess, "run", host.run_program),
        (pwd, "getpwnam", lambda name: root),
        (users, "_KEYHOLDERS", kept / "keyholders.json"),
        (users, "_USERS", kept / "local-users.json"),
        (settings, "WEBHOOK_FILE", str(tmp_path / "webhook")),
    ):
        monkeypatch.setattr(module, name, value)
    (tmp_path / "hosts").write_text("127.0.0.1 localhost\n")
    return host
