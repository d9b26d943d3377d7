"""An install is tried again only where that can help."""

import contextlib
import time

import pytest

from clustergen import Refused
from clustergen.host.core.programs import Result
from clustergen.host.system import apt, dnf, packages

LOCKED = "E: Could not get lock /var/cache/apt/archives/lock. It is held by process 7 (apt-get)"
UNKNOWN = "E: Unable to locate package munge"
UNMET = "E: Unable to correct problems, you have held broken packages."
SCRIPT = "E: Failed to fetch a firmware\nE: Sub-process /usr/bin/dpkg returned an error code (1)"


def install(monkeypatch, module, answers, lists_change=False):
    """Returns the package manager's commands."""
    commands, answers = [], iter(answers)

    def run(*command, **options):
        (word,) = {"install", "update", "makecache"} & set(command)
        commands.append("install" if word == "install" else "refresh")
        complaint = next(answers, "") if word == "install" else ""
        return Result(100 if complaint else 0, "", complaint)

    kind = apt.Apt if module is apt else dnf.Dnf
    monkeypatch.setattr(module, "run", run)
    monkeypatch.setattr(module, "output", lambda *command, **options: "")
    monkeypatch.setattr(kind, "lists", lambda self: lists_change and len(commands), raising=False)
    monkeypatch.setattr(packages, "manager", kind)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with contextlib.suppress(Refused):
        packages.install({"munge": None})
        commands.append("done")
    return " ".join(commands)


@pytest.mark.parametrize(
    ("module", "answers", "commands"),
    [
        (apt, [SCRIPT], "install"),
        (apt, ["E: You don't have enough free space in /var/cache/apt/archives/."], "install"),
        (apt, ["env did not finish in 3600 s"], "install"),
        (apt, [LOCKED, LOCKED], "install install install done"),
        (apt, [LOCKED] * 9, "install install install"),
        (apt, ["E: Failed to fetch http://m.example/a.deb  404"], "install refresh install done"),
        (apt, [UNKNOWN], "install refresh"),
        (apt, [UNMET], "install refresh"),
        (dnf, ["Error: Transaction failed"], "install"),
        (dnf, ["Error: GPG check FAILED"], "install"),
        (dnf, ["Error: Error downloading packages:"], "install refresh install done"),
        (dnf, ["error: can't create transaction lock on /var/lib/rpm"], "install install done"),
    ],
)
def test_only_a_lock_or_the_network_is_waited_for(module, answers, commands, monkeypatch):
    assert install(monkeypatch, module, answers) == commands


@pytest.mark.parametrize(
    ("module", "answer"),
    [
        (apt, UNKNOWN),
        (apt, UNMET),
        (apt, "E: Error, pkgProblemResolver::Resolve generated breaks"),
        (dnf, "Error: Unable to find a match: a"),
    ],
)
def test_a_host_whose_lists_were_old_or_empty_gets_its_package(module, answer, monkeypatch):
    assert install(monkeypatch, module, [answer], True) == "install refresh install done"
    assert install(monkeypatch, module, [answer] * 9, True) == "install refresh install"
