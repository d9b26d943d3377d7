"""What a backup controller does with its slurmctld when the primary is about to start."""

import struct

import pytest

from clustergen.host.agents import handover


@pytest.mark.parametrize(
    ("in_charge", "is_running", "expected"),
    [
        (1, True, ["stop", "the primary starts", "start"]),
        (0, True, ["try-restart"]),
        (1, False, ["try-restart"]),
    ],
)
def test_a_backup_that_was_in_charge_is_silent_until_the_primary_is_up(
    in_charge, is_running, expected, tmp_path, monkeypatch
):
    events, answer = [], tmp_path / "answer"

    def beat(place):
        (tmp_path / "heartbeat").write_bytes(struct.pack(">QQ", 1800000000, place))

    def let_the_primary_start(seconds):
        assert answer.read_text().split() == ["request", "restarted"]
        events.append("the primary starts")
        beat(0)

    beat(in_charge)
    monkeypatch.setattr(handover, "run", lambda _, verb, unit, timeout: events.append(verb))
    monkeypatch.setattr(handover.daemons, "is_active", lambda unit: is_running)
    monkeypatch.setattr(handover.time, "sleep", let_the_primary_start)
    handover.make_way(answer, ["request"])
    assert events == expected
