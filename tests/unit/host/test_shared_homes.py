"""Hosts that share a home write a user's keys at the same time."""

import subprocess
import sys

from clustergen.host.system import users
from tests.support.labs import eventually


def test_one_host_writes_the_keys_while_another_is_half_way(tmp_path):
    keys = tmp_path / ".ssh/authorized_keys"
    command = [sys.executable, "-IS", "-c", users._WRITE, keys]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as slow:
        eventually(lambda: list(tmp_path.glob(".ssh/*")))
        subprocess.run(command, input=b"ssh-rsa OURS\n", check=True)
        slow.communicate(b"ssh-rsa OURS\n")
    assert slow.returncode == 0 and keys.read_text() == "ssh-rsa OURS\n"
    assert list(keys.parent.iterdir()) == [keys]
