"""Questions to hosts, with a stand-in for ssh that runs the command on this machine."""

import os

import pytest

from clustergen.fleet import gateways, remote
from clustergen.fleet.remote import Connection, ask
from clustergen.host.agents.reboots import boot_id
from clustergen.host.wire import call
from clustergen.model.site import Ssh

SSH = """#!/bin/bash
case "${@: -2:1}" in
  hung*) exec sleep 60 ;;
  chatty) printf 'Welcome, no newline' ;;
  refused) echo 'Permission denied' >&2; exit 255 ;;
  behind-a-jump) printf '%s\\n' 'channel 0: open failed: connect failed: No route to host' \\
    'stdio forwarding failed' 'Connection closed by UNKNOWN port 65535' >&2; exit 255 ;;
esac
exec sh -c "${@: -1}"
"""


@pytest.fixture
def connection(tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return Connection(Ssh(user="root"))


def test_a_login_that_hangs_is_given_up_long_before_the_commands_timeout(connection, monkeypatch):
    monkeypatch.setattr(remote, "LOGIN_SECONDS", 4)
    hosts = ("hung1", "chatty", "refused", "hung2")
    outcomes = ask(connection, dict.fromkeys(hosts, call(boot_id)), 50)
    assert (
        outcomes["chatty"].answer == boot_id()
        and "Permission denied" in outcomes["refused"].message
    )
    assert {outcomes[host].message[:16] for host in ("hung1", "hung2")} == {"no answer in 4 s"}


def test_the_cause_is_named_when_a_jump_host_cannot_connect(connection):
    (finding,) = ask(connection, {"behind-a-jump": call(boot_id)}, 50).values()
    assert finding.message.endswith(": channel 0: open failed: connect failed: No route to host")


def test_gateways_share_the_large_groups_and_no_host_is_asked_twice():
    ssh = Ssh(gateways="gate[1-2]", fanout=3)
    groups = {b"few": ["a", "b", "c"], b"many": ["gate1", "d", "e", "f", "g", "h"]}
    assert list(gateways.batches(ssh, groups)) == [
        ("gate1", ["d", "f", "h"], b"many"),
        ("gate2", ["e", "g"], b"many"),
    ]
    assert list(gateways.batches(Ssh(fanout=1), groups)) == []
