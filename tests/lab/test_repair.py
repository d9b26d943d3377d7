"""From a fault to a repaired or a held node, under jobs, with nobody there and with an admin."""

import os
import tarfile
from unittest import mock

import pytest

from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow
MODEL = """
controllers: [head, head2]
slurm:
  state_dir: /srv/state
  conf: {SlurmctldTimeout: 6, SlurmdTimeout: 20, HealthCheckInterval: 4}
nodes: {gpu: {hosts: "g[1-4]"}}
accounts: {vision: {users: [user1]}}
health: {deep: {tests: [burn], burn_time: 1s}}
repair: {attempts: 2, at_once: 1, deadline: 1m}
"""
OFTEN = (
    "mkdir -p /etc/systemd/system/clustergen-repair.timer.d; cd $_; "
    r"printf '[Timer]\nOnCalendar=*:*:0/3\n' > often.conf; "
    "systemctl daemon-reload; systemctl restart clustergen-repair.timer"
)
HELD = "clustergen repair: held: "


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), MODEL)
    # Nothing listens there, so the notices stay in the watcher's record.
    with (
        mock.patch.dict(os.environ, HOOK="http://127.0.0.1:9/hook"),
        lab_for(model, tmp_path_factory, "--preinstall") as lab,
    ):
        lab.change("notices: {webhook_env: HOOK}")
        lab.apply()
        for host in ("head", "head2"):
            lab.sh(OFTEN, host)
        eventually(lambda: len(history(lab)["cards"]) == 16)
        yield lab


@pytest.fixture(autouse=True)
def logs(lab):
    """pytest shows these if the test has failed."""
    yield
    print(cli("history", "g[1-4]", "--cluster", lab.folder).out[-3000:])
    for host in lab.hosts:
        print(
            lab.answer(
                host, "journalctl -o cat -t clustergen-node | grep -A25 Traceback | tail -25"
            )
        )


def on_cluster(lab, *words, expect=0):
    return cli(*words, "--cluster", lab.folder, "--json", expect=expect)


def history(lab, *subject):
    return on_cluster(lab, "history", *subject).json


def steps(lab, node):
    return [event["code"] for event in history(lab, node)["events"] if event["kind"] == "repair"]


def reason(lab, node, on="head"):
    shown = lab.answer(on, f"timeout 10 sinfo -h -N -n {node} -o %E")
    return "" if shown == "none" else shown or "no answer"


def fail(lab, node, fault, gpu=1):
    cli("lab", "break", lab.folder, node, fault, "--gpu", gpu, expect=0)
    eventually(lambda: reason(lab, node))


def await_reason(lab, node, start, seconds=120):
    eventually(lambda: reason(lab, node).startswith(start), seconds)


def await_return(lab, node, on="head"):
    eventually(lambda: lab.answer(on, f"timeout 10 sinfo -h -N -n {node} -o %T") == "idle", 180)


def boot(lab, node):
    return lab.sh("cat /proc/sys/kernel/random/boot_id", node)


def test_a_report_leaves_an_admins_comment_as_it_was(lab):
    lab.sh("""scontrol update nodename=g1 comment='rack=4 "left"'""")
    lab.sh("rm -f /run/clustergen-report-received /run/clustergen-snapshot-settled.json", "g1")
    eventually(lambda: lab.host("g1").file("/run/clustergen-snapshot-settled.json").exists)
    assert '   Comment=rack=4 "left"' in lab.sh("scontrol show node g1").splitlines()


def test_a_gpu_that_needs_a_reset_comes_back_after_the_nodes_job(lab):
    before = boot(lab, "g1")
    job = lab.start("user1", "-w g1 --gres=gpu:1", "until test -e ~/end; do sleep 1; done")
    fail(lab, "g1", "xid-fatal")
    eventually(lambda: "jobs have to end" in cli("status", lab.folder, "--all", expect=0).out)
    lab.sh("sleep 20")
    assert lab.job(job) == "RUNNING" and steps(lab, "g1") == []
    lab.output("user1", "touch ~/end")
    await_return(lab, "g1")
    assert lab.job(job) == "COMPLETED" and boot(lab, "g1") == before
    assert steps(lab, "g1") == ["reset", "returning"]
    assert "and the test burn" in str(history(lab, "g1")["events"])
    assert "its repair is waiting" in lab.sh("cat /var/lib/clustergen/watched.json")


def test_a_gpu_that_needs_a_reboot_comes_back_through_a_failover(lab):
    before, job = boot(lab, "g2"), lab.start("user1", "-w g4")
    fail(lab, "g2", "gpu-needs-reset-by-reboot")
    await_reason(lab, "g2", "clustergen repair: reboot")
    cli("lab", "stop", lab.folder, "head", "--force", expect=0)
    try:
        await_return(lab, "g2", on="head2")
        assert steps(lab, "g2") == ["reboot", "returning"] and boot(lab, "g2") != before
    finally:
        cli("lab", "start", lab.folder, "head", expect=0)
    eventually(lambda: lab.answer("head", "scontrol ping | grep -c UP") == "2", 90)
    eventually(lambda: lab.answer("head", f"squeue -h -j {job} -o %T") == "RUNNING")
    lab.clear_queue()


def test_a_dead_gpu_is_held_after_its_attempts_and_its_successor_starts_clean(lab, tmp_path):
    cli("lab", "break", lab.folder, "g3", "xid-job", "--gpu", 1, expect=0)
    fail(lab, "g3", "gpu-lost")
    await_reason(lab, "g3", HELD, 240)
    assert steps(lab, "g3") == ["reboot", "reboot", "held"]
    (old,) = (name for name, card in history(lab, "g3")["cards"].items() if card["failures"])
    assert old.isdigit() and history(lab, old)["cards"][old]["part_number"]

    assert not on_cluster(lab, "history", old, "--bundle", tmp_path / "b.tgz").findings
    with tarfile.open(tmp_path / "b.tgz") as bundle:
        files = {one.name: bundle.extractfile(one).read().decode() for one in bundle}
    report = next(text for name, text in files.items() if name.endswith("bug-report.log"))
    assert old in files["gpu-evidence/history.txt"] and "): 31, " in report
    assert not any(word in text for text in files.values() for word in ("python3", "user1"))

    cli("lab", "mend", lab.folder, "g3", "--new-card", 1, expect=0)
    on_cluster(lab, "resume", "g3", "--forget-faults")
    eventually(lambda: len(history(lab, "g3")["cards"]) == 5)
    cards = history(lab, "g3")["cards"]
    assert (cards[old]["node"], cards[old]["failures"], cards.pop(old)["repairs"]) == (None, 1, 2)
    assert [(card["node"], card["failures"]) for card in cards.values()] == [("g3", 0)] * 4


def test_a_node_that_never_boots_is_given_up_on_and_keeps_apply_waiting_until_then(lab):
    stuck = "/etc/systemd/system/slurmd.service.d/stuck.conf"  # the boot gets no further than this
    lab.sh(f"printf '[Unit]\\nConditionPathExists=/run/go-on\\n' > {stuck}", "g4")
    fail(lab, "g4", "gpu-needs-reset-by-reboot")
    await_reason(lab, "g4", "clustergen repair: reboot")
    with lab.changed("partitions: {main: {max_time: 2h}}"):
        assert lab.apply(expect=1).only("repair-under-way")["nodes"] == ["g4"]
    await_reason(lab, "g4", HELD + "the node has not finished its reboot")
    assert steps(lab, "g4") == ["reboot", "held"]
    lab.sh(f"rm {stuck}; systemctl daemon-reload; systemctl start slurmd", "g4")
    eventually(lambda: "*" not in lab.node("g4"))
    lab.sh("sleep 10")
    assert reason(lab, "g4").startswith(HELD)
    on_cluster(lab, "resume", "g4")


def test_an_admins_drain_stays_even_through_the_repair_that_the_admin_asks_for(lab):
    on_cluster(lab, "drain", "g2", "--reason", "new fan; soon")
    before = steps(lab, "g2")
    fail(lab, "g2", "ecc-errors")
    lab.sh("sleep 25")
    assert (reason(lab, "g2"), steps(lab, "g2")) == ("new fan; soon", before)
    done = on_cluster(lab, "repair", "g2")
    assert done.json["nodes"] == ["g2"] and done.only("node-drained")
    assert (reason(lab, "g2"), steps(lab, "g2")[2:]) == ("new fan; soon", ["reset", "returning"])
    on_cluster(lab, "resume", "g2")
    assert history(lab, "g2")["nodes"]["g2"]["keeps_failing"]


def test_a_card_that_computes_wrongly_is_held_and_resume_tests_it_again(lab):
    with lab.broken("g1", "deep-failed"):
        assert (
            "deep-failed"
            in on_cluster(lab, "repair", "g1", expect=1).only("not-repaired")["message"]
        )
        assert steps(lab, "g1")[2:] == ["reset", "reboot", "held"]
        eventually(lambda: "*" not in lab.node("g1"))
        assert on_cluster(lab, "resume", "g1", expect=1).only("deep-failed")
    on_cluster(lab, "resume", "g1")


def test_the_history_outlasts_a_restore_and_a_controller_that_has_lost_it(lab):
    before = history(lab, "g3")["cards"]
    lab.clustergen("backup")
    lab.sh("rm -r /srv/state/clustergen-history")
    lab.clustergen("restore", "--yes", "--accept-job-loss")
    assert history(lab, "g3")["cards"] == before
