"""A disk that fills up and a process that is killed, both real and both in a child."""

import contextlib
import ctypes
import itertools
import os
import signal
import subprocess
import sys
import traceback
from unittest import mock

import pytest

_CLONE_NEWNS, _SKIPPED = 0x20000, 77
_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chown", "os.chmod", "os.truncate")


def _in_child(action):
    if not (pid := os.fork()):
        try:
            action()
        except BaseException:
            os.write(2, traceback.format_exc().encode())
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def on_small_disk(folder, action):
    """Runs `action` in a mount namespace of its own, in which `folder` is an empty disk of 4 MiB."""

    def mounted():
        if ctypes.CDLL(None).unshare(_CLONE_NEWNS):
            os._exit(_SKIPPED)
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4M", "tmpfs", folder], check=True)
        action()

    status = _in_child(mounted)
    if status == _SKIPPED:
        pytest.skip("a private mount namespace needs root")
    assert status == 0, "the traceback is in the captured stderr"


@contextlib.contextmanager
def full(folder, pages_left=0):
    """Only inside `on_small_disk`."""
    status = os.statvfs(folder)
    assert status.f_blocks * status.f_frsize == 4 * 2**20
    (folder / "ballast").write_bytes(bytes((status.f_bavail - pages_left) * status.f_frsize))
    yield
    (folder / "ballast").unlink()


def kills(prepare, action):
    """Kills `action` at its first change to a file, then at its second, and so on. Yields after each."""
    with mock.patch("os.fsync", int):  # a kill, unlike a power cut, loses nothing that is unsynced
        for last in itertools.count():
            prepare()
            status = _in_child(lambda last=last: _killed_at(last, action))
            if status == 0:
                assert last > 0, "it changed nothing"
                return
            assert status == -signal.SIGKILL
            yield last


def _killed_at(last, action):
    steps, opened = itertools.count(), []

    def step(*ignored):
        if next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, arguments):
        if event in _CHANGES or event == "subprocess.Popen":
            step()
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            opened.append(True)

    def profile(*ignored):  # a file that was just opened is empty
        if opened and ignored[1] == "c_return":
            opened.clear()
            step()

    sys.addaudithook(audit)
    sys.setprofile(profile)
    action()
