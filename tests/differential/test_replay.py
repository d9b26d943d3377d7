"""Replays whose answer is known, through the real slurmctld of the sandbox."""

import html.parser
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from clustergen.replay import sandbox
from tests.support.labs import eventually
from tests.support.past_jobs import HOUR, job, saved
from tests.support.sites import call_command, write_model

pytestmark = pytest.mark.lab
slow = pytest.mark.slow
DAY = 24 * HOUR
TWO = "accounts: {a: {users: [a1]}, b: {users: [b1]}}"
# Together these ask for twice the cluster's 8 GPUs.
CROWD = [job(name, n * 900, HOUR, 2, wait=n * 900) for n in range(16) for name in "ab"]


def replay(folder, jobs, change="{}", *options, old=TWO, runs=1, ids=None, expect=0):
    before = write_model(folder / "old", old)
    after = write_model(folder / "new", change, before.read_text())
    words = ("--from", before, "--jobs", saved(folder / "jobs", jobs, ids), "--runs", runs)
    return call_command("replay", after, *words, "--json", *options, expect=expect).json


def of(result, account, measure="mean_wait"):
    """The medians under the old and the new model, and the verdict."""
    rows = [result["all"], *result["accounts"]]
    own = next(row[measure] for row in rows if row["name"] == account)
    return own["old"]["median"], own["new"] and own["new"]["median"], own["verdict"]


def test_more_shares_shorten_an_accounts_wait_on_a_full_cluster(tmp_path):
    result = replay(tmp_path, CROWD, "accounts: {a: {shares: 100}}", runs=3)
    assert [of(result, name)[2] for name in ("a", "b", "all jobs")] == [
        "lower",
        "higher",
        "no difference",
    ]
    assert result["use"]["old"]["low"] > 0.9


@slow
def test_the_same_inputs_give_the_same_result_and_a_model_equals_itself(tmp_path):
    jobs = [
        job("ab"[n % 2], n * 170, 900 + n * 397 % 5000, 1 + n % 4, limit=3 * HOUR)
        for n in range(150)
    ]
    first, second = (replay(tmp_path, jobs, runs=3) for _ in range(2))
    measures = [row[m] for row in first["accounts"] for m in ("mean_wait", "p95_wait", "gpu_hours")]
    assert first == second and all(one["old"] == one["new"] for one in measures)
    assert {one["verdict"] for one in measures} == {"no difference"}
    assert first["all"]["mean_wait"]["old"]["low"] < first["all"]["mean_wait"]["old"]["high"]


def test_a_cap_binds_on_the_tasks_of_an_array_and_a_job_over_a_limit_is_refused(tmp_path):
    jobs = [*[job("a", 0, HOUR)] * 8, job("b", 60, 5 * HOUR, 0), job("b", 60, HOUR, 0, qos="high")]
    ids = [*(f"7_{task}" for task in range(8)), 8, 9]
    old = f"{TWO}\nqos: {{high: {{priority: 1}}}}"
    change = "{accounts: {a: {total: {gpus: 2}}}, partitions: {main: {max_time: 2h}}}"
    result = replay(tmp_path, jobs, change, old=old, ids=ids)
    assert of(result, "a")[:2] == (0, 1.5 * HOUR)
    assert [(one["jobs"], "time limit" in one["cause"]) for one in result["newly_refused"]] == [
        (["8"], True)
    ]
    assert result["old"]["refused"] == [{"cause": "Invalid qos specification", "jobs": ["9"]}]


@slow
def test_a_new_node_adds_gpu_hours_and_one_that_is_down_takes_them(tmp_path):
    crowd = CROWD * 2
    old, new, _ = of(
        replay(tmp_path, crowd, "nodes: {gpu: {hosts: 'g[1-3]'}}"), "all jobs", "gpu_hours"
    )
    assert new > 1.4 * old
    down = replay(tmp_path, crowd, "exceptions: {g2: {reason: fan, down: true}}")
    assert down["new"]["gpus"] == 4 and of(down, "all jobs", "gpu_hours")[1] < 0.55 * old


def test_a_budget_runs_out_on_the_right_day(tmp_path):
    """Each day's job takes 24 GPU-hours, and 30 of the 100 are spent before the replay starts."""
    jobs = [job("a", -DAY, 30 * HOUR // 4, 4), *(job("a", n * DAY, 6 * HOUR, 4) for n in range(4))]
    budget = "accounts: {a: {budget: {gpu_hours: 100, period: month}}}"
    result = replay(tmp_path, jobs, budget, "--since", "2026-03-02")
    assert result["new"]["budgets_ran_out"] == {"a": "2026-03-04"}
    assert of(result, "a", "gpu_hours")[:2] == (72, 48) and not result["old"]["budgets_ran_out"]


@slow
def test_a_budget_renews_and_a_membership_ends_on_its_day(tmp_path):
    jobs = [job(name, n * DAY, 6 * HOUR, 4) for n in (28, 29, 30) for name in "ab"]  # from March 30
    change = "accounts: {a: {budget: {gpu_hours: 30, period: month}}, b: {users: {b1: {until: 2026-03-30}}}}"
    result = replay(tmp_path, jobs, change)
    assert result["new"]["budgets_ran_out"] == {"a": "2026-03-31"}
    assert [one["jobs"] for one in result["new"]["never_started"]] == [["5"]]
    assert [one["jobs"] for one in result["newly_refused"]] == [["4", "6"]]


@slow
@pytest.mark.parametrize(("heavy", "first"), [("a", "b"), ("b", "a")])
def test_the_account_that_had_used_less_before_goes_first(tmp_path, heavy, first):
    running = job("c", -HOUR, 2 * HOUR, 8, nodes=2)
    jobs = [
        job(heavy, -3 * DAY, DAY, 8, nodes=2),
        running,
        *(job(n, 0, HOUR, 8, nodes=2) for n in "ab"),
    ]
    old = "accounts: {a: {users: [a1]}, b: {users: [b1]}, c: {users: [c1]}}"
    result = replay(tmp_path, jobs, "{}", "--since", "2026-03-02", old=old)
    assert (of(result, first)[0], of(result, heavy)[0]) == (HOUR, 2 * HOUR)


MIXED = """
accounts: {a: {users: [a1]}, b: {users: [b1]}, c: {groups: [students]}}
nodes:
  gpu: {hosts: g1}
  split: {hosts: m1, sockets: 2, cores_per_socket: 8, memory: 64G, gpus: [{type: a100, count: 1, mig: {3g.20gb: 2}}]}
  shared: {hosts: s1, sockets: 2, cores_per_socket: 8, memory: 64G, gpus: [{type: v100, count: 2, shards: 4}]}
partitions: {main: {nodes: [gpu, split, shared]}}
"""


@slow
def test_a_job_keeps_its_type_of_gpu_its_mig_profile_and_its_shards(tmp_path):
    jobs = [job("a", 0, HOUR, 4, kind="gpu:a100")] * 2 + [job("b", 0, HOUR, kind="gpu:3g.20gb")] * 4
    jobs += [job("c", 0, HOUR, 4, kind="shard", user="ann")] * 3 + [
        job("c", 9 * HOUR, HOUR, user="ann")
    ]
    result = replay(tmp_path, jobs, "slurm: {require_gpu_type: true}", old=MIXED)
    assert not result["old"]["refused"]
    waits = [of(result, name)[0] for name in "abc"]
    assert waits == pytest.approx([HOUR / 2, HOUR / 2, HOUR / 4], abs=60)  # backfill takes a step
    assert [one["jobs"] for one in result["newly_refused"]] == [["10"]]


@slow
@pytest.mark.parametrize(("mode", "hours"), [("requeue", 8 * 5), ("cancel", 8 * 1)])
def test_a_job_that_is_preempted_starts_over_or_is_lost(tmp_path, mode, hours):
    low = job("a", 0, 4 * HOUR, 8, nodes=2, partition="low")
    jobs = [low, job("b", HOUR, HOUR, 8, nodes=2), job("b", 9 * HOUR, HOUR)]
    old = f"{TWO}\npartitions: {{low: {{nodes: gpu}}}}"
    change = f"partitions: {{main: {{tier: 10}}, low: {{preempt: {mode}}}}}"
    result = replay(tmp_path, jobs, change, old=old)
    assert of(result, "a", "gpu_hours")[:2] == (8 * 4, hours) and result["new"]["preempted"] == 1
    assert of(result, "b")[0] == 1.5 * HOUR and of(result, "b")[1] <= 60


@slow
def test_a_job_that_is_suspended_goes_on_afterwards(tmp_path):
    jobs = [
        job("a", 0, 4 * HOUR, 0, partition="low"),
        job("b", HOUR, HOUR, 0),
        job("b", 9 * HOUR, HOUR),
    ]
    small = "nodes: {gpu: {hosts: g1, sockets: 1, cores_per_socket: 1, gpus: {a100: 1}}}"
    change = "{slurm: {conf: {PreemptType: preempt/partition_prio, PreemptMode: 'SUSPEND,GANG'}}, partitions: {main: {tier: 10}}}"
    result = replay(
        tmp_path, jobs, change, old=f"{TWO}\n{small}\npartitions: {{low: {{nodes: gpu}}}}"
    )
    assert result["new"]["preempted"] == 1 and of(result, "b")[1] <= 60 < of(result, "b")[0]


@slow
def test_a_cluster_without_accounting_is_replayed_and_another_clusters_jobs_are_not(tmp_path):
    assert of(replay(tmp_path, CROWD, old="accounting: false"), "all jobs")[0] > HOUR
    strangers = replay(tmp_path, [job("x", 0, HOUR)], expect=1)
    assert "refuses every job" in strangers["findings"][0]["message"]


@slow
def test_the_page_shows_its_plots_in_a_browser_and_names_stay_text(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    name, page = "<script>document.title='run'</script>", tmp_path / "page.html"
    jobs = [*CROWD, job(name, 0, HOUR, user="x")]
    replay(tmp_path, jobs, "accounts: {a: {shares: 100}}", "--html", page, runs=3)
    options = ("--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}/profile")
    browser = ["unshare", "--net", "chromium", *options, "--dump-dom", page.as_uri()]
    shown, tags = subprocess.run(browser, capture_output=True, text=True, check=True).stdout, []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(shown)
    assert "<title>Replay of test</title>" in shown and "&lt;script&gt;document" in shown
    assert tags.count("polyline") == 3 and tags.count("rect") > 20
    assert not {"script", "img", "link"} & set(tags)


def daemons():
    names = subprocess.run(["ps", "-eo", "pid,comm"], capture_output=True, text=True).stdout
    return set(re.findall(r"\d+ (?:slurmctld-wlm|slurmdbd|mariadbd)", names))


def command_for(folder, jobs):
    model = write_model(folder, TWO)
    return ["replay", model, "--from", model, "--jobs", saved(folder / "jobs", jobs), "--json"]


@slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_no_process_and_no_file(tmp_path, ending):
    sandbox.root(print)
    before = daemons()
    (tmp_path / "tmp").mkdir()
    words = command_for(tmp_path, [job("a", n * 600, HOUR) for n in range(9000)])
    environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen(
        [sys.executable, "-m", "clustergen", *words],
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        eventually(lambda: any("slurmctld" in one for one in daemons() - before))
        process.send_signal(ending)
        assert process.wait(10)
    eventually(lambda: daemons() <= before, 5)
    assert not list((tmp_path / "tmp").iterdir())
    assert "replay-" not in Path("/proc/mounts").read_text()


def opened_to_all(folder):
    """Commands that show a folder of root's home to everyone, in a mount namespace of their own."""
    if not Path(folder).is_relative_to("/root"):
        return ""
    bind = f"mount --bind {folder} /mnt; mount -t tmpfs -o mode=755 none /root"
    return f"{bind}; mkdir -p {folder}; mount --bind /mnt {folder}; "


@slow
def test_a_user_who_is_not_root_can_replay_from_an_empty_cache():
    with tempfile.TemporaryDirectory() as home:
        words = command_for(Path(home), CROWD)
        shutil.chown(home, "nobody")
        user = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
        command = shlex.join(
            map(str, (*user, sys.executable, "-m", "clustergen", *words, "--runs=1"))
        )
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-ec", f"{opened_to_all(sys.base_prefix)}exec {command}"],
            cwd=home,
            env={"PATH": "/usr/bin:/bin", "HOME": home},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert of(json.loads(done.stdout), "all jobs")[0] > HOUR
