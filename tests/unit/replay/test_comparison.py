"""What goes into a run, and what is made of the runs."""

import pytest

from clustergen.model.loader import open_site
from clustergen.replay import output, scene
from clustergen.replay.comparison import Range, compare, verdict_of
from clustergen.replay.inside.run import Fate, Job, Outcome
from clustergen.replay.replay import Result
from tests.support.sites import write_model

DAY, START = 86400, 100 * 86400


def job(name, submitted, started, length, account="a", gres=None):
    times = START + submitted, START + started
    return Job(
        name, "ann", account, "main", "normal", *times, length, 9000, 1, 2, 0, gres or {"gpu": 2}
    )


@pytest.mark.parametrize(
    ("new", "runs", "verdict"),
    [
        ((500, 600, 899), 5, "lower"),
        ((1101, 1200, 1300), 3, "higher"),
        ((500, 600, 900), 5, "no difference"),
        ((1101, 1200, 1300), 2, "too few runs to tell"),
    ],
)
def test_a_difference_within_the_noise_is_none(new, runs, verdict):
    assert verdict_of(Range(900, 1000, 1100), Range(*new), runs, 60) == verdict


def test_a_difference_of_one_step_or_of_a_hundredth_is_none():
    assert verdict_of(Range(0, 0, 0), Range(60, 60, 60), 5, 60) == "no difference"
    assert verdict_of(Range(100, 100, 100), Range(101, 101, 101), 5, 0) == "no difference"


def test_the_start_has_the_jobs_that_were_running_or_waiting_and_the_decayed_use(tmp_path):
    jobs = [
        job("ended", -7 * DAY - 50, -7 * DAY - 50, 100),
        job("running", -3600, -3600, 7200, "b"),
        job("waiting", -60, 600, 900),
        job("new", 0, 60, 900),
    ]
    window = scene.window_of(jobs, START)
    assert [(j.id, j.length, j.limit) for j in window.jobs] == [
        ("running", 3600, 8940),
        ("waiting", 900, 9000),
        ("new", 900, 9000),
    ]
    model = write_model(
        tmp_path, "{accounts: {a: {users: [ann]}}, gpu_types: {a100: {billing: 10}}}"
    )
    request = scene.request_for(open_site(model), window, "26.05")
    assert request.usage[0] == ("ann", "a", pytest.approx(100 * 2 * 10 / 2))
    assert request.spent["b"] == {"1970-04-10": 2}


def test_a_run_gets_no_address_program_or_path_of_the_site(tmp_path):
    change = "{addresses: {head: 10.9.8.7, 'g[1-2]': '10.9.8.[1-2]'}, slurm: {conf: {PrologSlurmctld: /site/x}}}"
    window = scene.window_of([job("1", 0, 0, 60)], None)
    conf = scene.request_for(open_site(write_model(tmp_path, change)), window, "26.05").files[
        "slurm.conf"
    ]
    assert not any(word in conf for word in ("10.9.8", "/site/x", "head", "munge"))
    assert "Gres=gpu:a100:4 State=EXTERNAL" in conf


def test_each_run_has_its_own_noise_and_the_first_has_none(tmp_path):
    window = scene.window_of([job(str(n), 0, 0, 10_000) for n in range(50)], None)
    request = scene.request_for(open_site(write_model(tmp_path)), window, "26.05")
    assert len({scene.perturbed(request, run).phase % 30 for run in range(5)}) == 5
    lengths = [[one.length for one in scene.perturbed(request, run).jobs] for run in (0, 1, 1, 2)]
    assert set(lengths[0]) == {10_000} and lengths[1] == lengths[2] != lengths[3]
    assert 9800 <= min(lengths[1]) < max(lengths[1]) <= 10_200


def test_a_job_that_never_starts_has_waited_and_one_that_is_refused_has_not():
    name = "<b>\x1b[2J"
    window = scene.window_of([job("1", 0, 0, 1800), job("2", 0, 3600, 1800, name)], None)
    ran = Fate(START, [(START, START + 1800)])
    old = Outcome([ran, Fate(START, reason="Priority")], START + DAY, {})
    new = Outcome([ran, Fate(START, refusal="no")], START + DAY, {})
    result = Result(name, "26.05", compare(window, [old] * 3, [new] * 3, (4, 4)), {}, [])
    shown = output.as_json(result)
    wait = shown["all"]["mean_wait"]
    assert (wait["real"], wait["old"]["median"], wait["new"]["median"]) == (1800, DAY / 2, 0)
    assert shown["use"]["new"]["median"] == 0.25
    assert shown["newly_refused"] == [{"cause": "no", "jobs": ["2"]}]
    assert "\x1b" not in "".join(output.as_text(result))
    assert name not in output.as_page(result) and "&lt;b&gt;" in output.as_page(result)
