"""From NVML's readings to a summary, and from summaries to the report."""

import csv
import datetime
import io
import json
import random
import re

import pytest

from clustergen.host.agents import mail, metrics, summary_queue, watcher, webhook
from clustergen.host.agents.sampler import Tally, part_of
from clustergen.host.core.programs import Result
from clustergen.host.hardware.nvidia.gpu_readings import Reading
from clustergen.host.slurm import allocations, job_records
from clustergen.host.slurm.allocations import Allocation, Device, Layout
from clustergen.host.spec.job_summary import Summary, comment_with, summaries_in
from clustergen.model.loader import open_site
from clustergen.reports import formats
from clustergen.reports.collect import Share
from clustergen.reports.tables import tables
from clustergen.reports.totals import band
from clustergen.reports.usage import Running, jobs_of
from tests.support.sites import TUTORIAL, write_model
from tests.support.usage import HOUR, NOW, record, usage_of

START = NOW - 2 * HOUR
CARDS = [Device(minor) for minor in (2, 3, 0, 1)]
LAYOUT = Layout(CARDS, {"shard": [(CARDS[0], 4), (CARDS[1], 8)]})


@pytest.fixture
def report(tmp_path):
    site = open_site(write_model(tmp_path))

    def made(*records, **more):
        usage, stream = usage_of(site, records, **more), io.StringIO()
        formats.write_json(usage, list(tables(usage)), stream)
        return json.loads(stream.getvalue())

    made.site = site
    return made


@pytest.mark.parametrize(
    ("gres", "parts"),
    [
        ("gpu:a100:2(IDX:0,3)", [(CARDS[0], 1), (CARDS[3], 1)]),
        (
            "scratch(CNT:5),gpu:1g.10gb:1(IDX:1),gpu:a100:2(IDX:2-3)",
            [(card, 1) for card in CARDS[1:]],
        ),
        ("shard:2(0/4,2/8)", [(CARDS[1], 0.25)]),
        ("shard:2(IDX:0)", [(CARDS[0], 0.5)]),
        ("gpu:0(IDX:N/A)", []),
    ],
)
def test_slurms_index_is_not_the_minor(gres, parts):
    assert allocations.parts_of(gres, LAYOUT) == parts


def test_an_output_files_pattern():
    assert (
        allocations.output_path("/h/%x-%4j.%N%%", {"x": "a", "j": "7", "N": "g1", "%": "%"})
        == "/h/a-0007.g1%"
    )


def test_a_shared_card_is_divided_by_process_and_an_mps_server_leaves_it_unknown():
    card, processes = Reading(0.9, 0.5, 900, 1000, 300), {1: (0.2, 100), 2: (0.7, 800)}
    assert part_of("7", 0.25, card, processes, {1: "7", 2: "8"}) == Reading(0.8, None, 100, 250)
    assert part_of("9", 0.25, card, processes, {1: "7", 2: "8"}).utilization == 0
    assert part_of("9", 0.25, card, processes, {1: "7", 2: None}) == Reading()


def test_a_gap_in_the_readings_is_not_filled_in_and_a_restart_loses_nothing():
    tally = Tally(Allocation("7", "u", "a", 0, 0, 1, None, [(CARDS[0], 1)]), Summary(0, 1), 0)
    tally.readings = {CARDS[0]: Reading(0.5), CARDS[1]: Reading(0), CARDS[2]: Reading()}
    tally.count(10, 30)
    tally.count(1000, 30)
    assert (tally.summary.sampled, tally.summary.busy, tally.idle_since) == (80, 20, {"3": 970})
    again = Tally.from_json(json.loads(json.dumps(tally.to_json())))
    assert (again.allocation, again.summary) == (tally.allocation, tally.summary)


def test_a_summary_leaves_the_rest_of_the_comment_and_earlier_runs():
    first, second = Summary(5, 1, 10, 5), Summary(9, 3, 4, 1, memory=0.5)
    comment = comment_with(comment_with("stage-in done", first), second)
    assert comment.startswith("stage-in done ") and summaries_in(comment) == {5: first, 9: second}
    assert summaries_in("clustergen1:start=x") == {}


def test_a_part_that_another_node_wrote_over_is_added_again_and_none_twice(monkeypatch):
    stored = {"comment": ""}

    def slurm(program, *arguments, **options):
        if program == "sacctmgr":
            stored["comment"] = arguments[-1].partition("=")[2]
        return Result(0, f"7|{stored['comment']}\n", "")

    monkeypatch.setattr(summary_queue, "run", slurm)
    parts = [Summary(5, 1 << rank, 10, rank) for rank in range(3)]
    summary_queue._merge({"job": "7"}, parts[0])
    stored["comment"] = str(parts[1])
    for part in parts * 2:
        summary_queue._merge({"job": "7"}, part)
    assert summaries_in(stored["comment"]) == {5: Summary(5, 7, 30, 3)}


def test_gpu_hours_allocated_against_used(report):
    made = report(
        record(1, summary=Summary(START, 1, 2 * HOUR, 0.5 * HOUR)), record(2, user="user2")
    )
    assert [
        made["total"][f"{what}_gpu_hours"] for what in ("allocated", "used", "unused", "unknown")
    ] == [4, 0.5, 1.5, 2]
    assert [(row["user"], row["used_gpu_hours"]) for row in made["users"]] == [
        ("user1", 0.5),
        ("user2", None),
    ]
    assert (made["types"][0]["type"], made["types"][0]["utilization"]) == ("a100", 0.25)


def test_a_job_without_samples_is_in_no_list_of_waste(report):
    made = report(record(state="RUNNING", end="Unknown"))
    assert made["idle"] == made["low_memory"] == [] and made["jobs"][0]["band"] is None


def test_only_the_part_of_a_job_within_the_period_counts(report):
    start = NOW - 26 * HOUR
    made = report(record(1, start, 4 * HOUR, Summary(start, 1, 4 * HOUR, 4 * HOUR)), days=1)
    assert [made["total"][f"{what}_gpu_hours"] for what in ("allocated", "used", "unknown")] == [
        4,
        2,
        2,
    ]


def test_a_requeued_run_finds_its_summary_on_the_next_record(report):
    earlier = Summary(START, 1, 2 * HOUR, 2 * HOUR)
    made = report(
        record(state="REQUEUED"),
        record(start=0, seconds=0, summary=earlier, resources="", nodes="None assigned"),
    )
    assert [job["used_gpu_hours"] for job in made["jobs"]] == [2]


def test_a_job_with_one_of_two_gpus_idle_for_long_enough(report):
    running = {"1": Running(Summary(), [2000, 60]), "2": Running(Summary(), [60])}
    made = report(*(record(number, state="RUNNING") for number in (1, 2)), running=running)
    assert [(row["job"], row["gpus"], row["idle_gpus"]) for row in made["idle"]] == [("1", 2, 1)]


def test_milas_bands():
    assert [band(x) for x in (0.04, 0.1, 0.3, 0.5, None)] == [
        "critical waste",
        "poor",
        "good",
        "great",
        None,
    ]


NAMES = [
    "=cmd()",
    " +1",
    "@x",
    "-2",
    "a;=1",
    "<script>x</script>",
    "\x1b[2J",
    "two\nlines",
    'q",=1',
]


def test_a_jobs_name_stays_text_in_every_format(report):
    usage = usage_of(report.site, [record(n, name=name) for n, name in enumerate(NAMES)])
    made, stream = list(tables(usage)), io.StringIO()
    formats.write_csv(next(table for table in made if table.key == "jobs"), stream)
    names = [row["name"] for row in csv.DictReader(io.StringIO(stream.getvalue()))]
    assert [name.replace("'", "") for name in names] == NAMES
    assert not any(re.match(r"\s*[-+=@]", part) for name in names for part in name.split(";"))
    page = formats.as_page(usage, made, 50)
    assert "<script" not in page and "&lt;script" in page and not re.search(r"(src|href)=", page)
    assert "\x1b" not in "".join(formats.as_text(made, 50))


def test_a_name_with_line_breaks_stays_in_its_record():
    rows = [record(1, name="a|b\n2|c\n"), record(2)]
    text = "".join("<#>".join(row) + "<#>\n" for row in rows)
    assert list(job_records.records(io.StringIO(text), "<#>")) == rows


def test_users_text_stays_text_in_metrics_mail_and_chat():
    line = metrics.text_of(
        [metrics.Metric("node_drained", {"reason": 'a"} 0\nb\\'}, 1)]
    ).splitlines()[2:]
    assert line == ['clustergen_node_drained{reason="a\\"} 0\\nb\\\\"} 1']
    assert mail.compose("s@example.org", "x\nBcc: b@example.org", "u@example.org")["Bcc"] is None
    assert json.loads(webhook.message(["<!channel> &"]))["text"] == "&lt;!channel&gt; &amp;"


def test_the_webhook_hears_each_thing_once():
    before = {"jobs": ["1"], "drained": {"g1": "fan", "g4": "fan"}}
    lines = watcher.news(before, {"1": "old", "2": "new"}, dict.fromkeys(("g1", "g2", "g3"), "fan"))
    assert lines == ["g[2-3] out of service: fan", "g4 back in service", "new"]


def test_the_guide_has_each_gpu_with_its_memory_request_and_share(cli, tmp_path):
    row = "| A100 | 80 GB | `--gres=gpu:a100:1` | 4 | 16 | 121G | `gpu` |"
    assert row in cli("guide", TUTORIAL, expect=0).out
    cli("render", TUTORIAL, "-o", tmp_path, expect=0)  # a slurm.conf does not say which A100
    assert (
        row.replace("80 GB", "40 or 80 GB") in cli("guide", tmp_path / "slurm.conf", expect=0).out
    )


def test_the_guides_scripts_keep_within_the_limits(cli, tmp_path):
    change = """
    partitions: {main: {max_time: 20m, qos: small}}
    qos: {small: {per_job: {gpus: 1, cpus: 2, memory: 1G}}}
    accounts: {a: {users: [u]}}
    modules: {x/1: {description: '<b>|*'}}"""
    page = cli("guide", write_model(tmp_path, change), expect=0).out
    assert "--cpus-per-task=2 --mem=1024M --time=00:20:00" in page and "Several nodes" not in page
    assert "| \\<b\\>\\|\\* |" in page and not re.search(r"#SBATCH -\w", page)


def test_no_guide_is_made_of_a_slurm_conf_that_cannot_all_be_read(cli, tmp_path):
    cli("render", TUTORIAL, "-o", tmp_path, expect=0)
    conf = tmp_path / "slurm.conf"
    conf.write_text(conf.read_text().replace("NodeName=gpu[01-02]", "gpu[01-02]"))
    assert cli("guide", conf, "--json", expect=1).codes == {"slurm-syntax"}


def run_of(hours, utilization, occupancy=None):
    seconds = 2 * hours * HOUR  # on two GPUs
    known = (
        {} if occupancy is None else {"occupancy_sampled": seconds, "occupied": seconds * occupancy}
    )
    start = NOW - 9 * HOUR
    summary = Summary(start=start, sampled=seconds, busy=seconds * utilization, **known)
    return record(start=start, seconds=hours * HOUR, summary=summary)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(4, 1.0), (1, 0.05, 0.01)], None),
        ([(1, 1.0), (8, 0.9, 0.3)], "good"),
        ([(1, 0.0)], "critical waste"),
        ([(1, 0.5)], None),
    ],
)
def test_a_band_rests_on_most_of_the_hours_or_on_gpus_that_were_idle(runs, expected, report):
    assert report(*(run_of(*run) for run in runs))["users"][0]["band"] == expected


def test_the_share_of_root_is_left_out(report):
    shares = [Share("a", 0, 60 / 101, 0.5), Share("c", 1, 0.25, 1), Share("b", 0, 40 / 101, 0.5)]
    assert [row["share"] for row in report(shares=shares)["shares"]] == [0.6, 0.25, 0.4]


def test_a_job_counts_on_each_day_that_it_ran_and_its_wait_on_the_first(report):
    day = datetime.date.fromtimestamp(NOW) - datetime.timedelta(2)
    midnight = int(datetime.datetime.combine(day, datetime.time()).timestamp())
    late = record(start=midnight - HOUR, seconds=4 * HOUR, eligible=str(midnight - 2 * HOUR))
    others = [record(start=midnight, eligible=str(midnight - wait)) for wait in (10, 20, 90)]
    keys = ("day", "jobs", "allocated_gpu_hours", "median_wait_seconds", "longest_wait_seconds")
    assert [[row[key] for key in keys] for row in report(late, *others)["days"]] == [
        [str(day), 4, 12, 20, 90],
        [str(day - datetime.timedelta(1)), 1, 2, HOUR, HOUR],
    ]


@pytest.mark.parametrize("seed", range(20))
def test_slices_of_the_period_give_each_job_once(seed, monkeypatch):
    monkeypatch.setattr(job_records, "_JOBS_IN_A_SLICE", 20)
    draw, start, asked = random.Random(seed), NOW - 30 * 24 * HOUR, []
    begins = (NOW - draw.randrange(1, 40 * 24) * HOUR for _ in range(300))
    jobs = [record(n, begin, draw.randrange(100) * HOUR) for n, begin in enumerate(begins)]
    jobs = [job if int(job.end) < NOW else job._replace(end="Unknown") for job in jobs]

    def sacct(after, before):
        asked.append(after)
        return [
            j for j in jobs if int(j.start) < before and (j.end == "Unknown" or int(j.end) >= after)
        ]

    assert sorted(job_records.in_slices(start, NOW, sacct)) == sorted(sacct(start, NOW))
    assert len(asked) > 5


def test_an_instance_that_can_be_measured_only_while_idle_is_unknown(tmp_path):
    tally = Tally(Allocation("7", "u", "a", 0, 0, 1, None, [(CARDS[0], 1)]), Summary(START, 1), 0)
    for now, busy in ((10, 0.0), (40, None), (70, None)):
        tally.readings = {CARDS[0]: Reading(busy, None, 5, 10)}
        tally.count(now, 30)
    assert tally.summary.in_words().startswith("utilisation not available")
    site = open_site(write_model(tmp_path))
    on_instance = {"resources": "cpu=8,gres/gpu:1g.10gb=1,gres/gpu=1"}
    summaries = (tally.summary, Summary(START, 1, sampled=10), Summary(START, 1, sampled=70))
    records = [record(n, START, 70, one, **on_instance) for n, one in enumerate(summaries)]
    jobs = list(jobs_of(records, site.config, (START, NOW), {}))
    assert [(job.utilization, job.measured > 0) for job in jobs] == [(None, False)] * 2 + [
        (0, True)
    ]
