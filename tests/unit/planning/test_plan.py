"""`plan --from`: each change with what it costs, by release."""

import pytest

from tests.support.sites import TUTORIAL, write_model

USERS = "accounts: {vision: {shares: 40, users: [u1]}, speech: {users: [u2]}}\n"


def planned(cli, tmp_path, change, release="24.11", *options):
    old = write_model(tmp_path / "old", f'{USERS}slurm: {{version: "{release}"}}')
    return cli(
        "plan",
        write_model(tmp_path / "new", change, old.read_text()),
        "--from",
        old,
        "--json",
        *options,
    )


@pytest.mark.parametrize(
    ("change", "release", "text", "action"),
    [
        ("nodes: {gpu: {hosts: 'g[1-8]'}}", "24.11", "add g[3-8]", "reconfigure"),
        ("nodes: {gpu: {hosts: 'g[1-8]'}}", "24.05", "add g[3-8]", "restart"),
        ("nodes: {gpu: {hosts: g1}}", "26.05", "retire g2", "drain"),
        (
            "nodes: {gpu: {gpus: {a100: 8}}}",
            "24.11",
            "g[1-2]: Gres gpu:a100:4 -> gpu:a100:8",
            "drain",
        ),
        (
            "nodes: {gpu: {gpus: {a100: {count: 4, socket: 1}}}}",
            "24.11",
            "g[1-2]: its GPUs' placement or flags in gres.conf change",
            "reconfigure",
        ),
        (
            "nodes: {gpu: {sockets: 4}}",
            "24.11",
            "g[1-2]: layout 2x8x2 (32 CPUs) -> 4x8x2 (64 CPUs)",
            "drain",
        ),
        (
            "partitions: {main: {max_time: 2d}}",
            "22.05",
            "partition main: MaxTime unset -> 2-00:00:00",
            "reconfigure",
        ),
        (
            "slurm: {conf: {MaxJobCount: 5}}",
            "22.05",
            "slurm.conf: MaxJobCount unset -> 5",
            "restart",
        ),
        (
            "slurm: {conf: {MaxJobCount: 5}}",
            "23.11",
            "slurm.conf: MaxJobCount unset -> 5",
            "reconfigure",
        ),
        (
            "slurm: {conf: {SlurmdPort: 7000}}",
            "26.05",
            "slurm.conf: SlurmdPort unset -> 7000",
            "restart",
        ),
        (
            "accounts: {vision: {shares: 60}}",
            "24.11",
            "account vision: shares 40 -> 60",
            "accounts",
        ),
    ],
)
def test_a_change_is_named_with_its_cost(change, release, text, action, cli, tmp_path):
    outcome = planned(cli, tmp_path, change, release, "--exit-code")
    assert outcome.status == 3
    assert (text, action) in [(step["text"], step["action"]) for step in outcome.json["steps"]]


@pytest.mark.parametrize(
    "change",
    [
        "name: other",
        "slurm: {state_dir: /srv/s}",
        "slurm: {conf: {SelectType: select/linear, SelectTypeParameters: CR_Memory}}",
    ],
)
def test_a_change_that_loses_state_is_refused(change, cli, tmp_path):
    outcome = planned(cli, tmp_path, change)
    assert (outcome.status, outcome.codes) == (1, {"would-lose-state"})


def test_users_who_would_lose_access_are_named(cli, tmp_path):
    outcome = planned(
        cli, tmp_path, "partitions: {main: {allow_accounts: vision}}", "24.11", "--diff"
    )
    assert [step["users"] for step in outcome.json["steps"] if step["users"]] == [["u2"]]
    assert "+PartitionName=main" in outcome.json["diff"]


def test_a_model_against_its_own_rendered_files_changes_nothing_of_slurms(cli, tmp_path):
    cli("render", TUTORIAL, "-o", tmp_path, expect=0)
    outcome = cli("plan", TUTORIAL, "--from", tmp_path / "slurm.conf", "--json", expect=0)
    assert {step["action"] for step in outcome.json["steps"]} == {"accounts"}
    assert (
        cli("plan", TUTORIAL, "--from", TUTORIAL, "--exit-code", expect=0).out
        == "nothing to change\n"
    )


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("ClusterName=", "Bogus=1\nClusterName="),
        ("ClusterName=", "MaxJobCount=lots\nClusterName="),
        ("NodeName=g[1-2]", "NodeName=g[2-1]"),
    ],
)
def test_the_errors_of_hand_written_files_are_reported_and_are_no_steps(good, bad, cli, tmp_path):
    for name in ("old", "new"):
        cli("render", write_model(tmp_path / "model"), "-o", tmp_path / name, expect=0)
    old, new = (tmp_path / name / "slurm.conf" for name in ("old", "new"))
    new.write_text(old.read_text().replace(good, bad))
    outcome = cli("plan", new, "--from", old, "--json", expect=1)
    assert outcome.codes <= cli("check", new, "--json", expect=1).codes
    assert not outcome.json.get("steps")
