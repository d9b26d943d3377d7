"""What `validate` says of a service, from its role's receipt and from what systemd says now."""

import os

import pytest

from clustergen.host.probes import service_checks
from clustergen.host.system import receipts


@pytest.fixture
def set_state(tmp_path, monkeypatch):
    """Sets what a stand-in for systemctl says of the unit."""
    monkeypatch.setattr(receipts, "STATE", tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    program = tmp_path / "systemctl"
    program.touch(0o755)
    return lambda state: program.write_text(
        f"#!/bin/sh\necho MainPID=7; echo ActiveState={state}; echo UnitFileState=enabled\n"
    )


def messages():
    return [finding.message for finding in service_checks.health("sssd", None)]


@pytest.mark.parametrize(
    ("state", "expected"),
    [("active", []), ("inactive", ["sssd is not running"]), ("failed", ["sssd is not running"])],
)
def test_a_service_is_down_only_if_systemd_says_so_now(state, expected, set_state):
    set_state("active")
    receipts.record("sssd", "digest", [], [], ["sssd"])
    set_state(state)
    assert messages() == expected


def test_a_file_of_the_service_that_was_removed_is_named(set_state, tmp_path):
    (path := tmp_path / "sssd.conf").touch()
    receipts.record("sssd", "digest", [str(path)], [], [])
    assert messages() == []
    path.unlink()
    assert messages() == [f"{path} is missing"]
