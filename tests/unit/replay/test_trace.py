"""`sacct` output as people save it."""

import pytest

from clustergen.findings import Refused
from clustergen.replay import replay, trace
from clustergen.replay.inside.run import Job
from clustergen.replay.trace import Gap

HEAD = "JobID|JobName|User|Account|Partition|QOS|Submit|Start|End|Timelimit|ReqTRES|AllocTRES"
T = "2026-03-02T"
ASKED, GIVEN = (
    "cpu=1,gres/gpu=2,mem=1G,node=1",
    "billing=9,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=62.50G,node=1",
)
ROW = f"7|train|ann|a|main|normal|{T}00:00:00|{T}00:10:00|{T}01:10:00|1-00:00:00|{ASKED}|{GIVEN}"
MIDNIGHT = 1772409600
JOB = Job(
    "7", "ann", "a", "main", "normal", MIDNIGHT, MIDNIGHT + 600, 3600, 1440, 1, 8, 64000, {"gpu": 2}
)
STEP = f"7.batch|batch||a|||{T}00:10:00|{T}00:10:00|{T}01:10:00|||cpu=8"


def reversed_columns(line):
    return "|".join(reversed(line.split("|")))


@pytest.mark.parametrize(
    "content",
    [
        f"{HEAD}\n{ROW}".encode(),
        f"$ sacct -aP\n{HEAD}|\n{ROW}|\n{STEP}|\n".encode(),
        f"\n{reversed_columns(HEAD)}\n\n{reversed_columns(ROW)}\n".encode(),
        f"{HEAD.upper()} \r\n{ROW} \r\n".encode("utf-8-sig"),
        f"{HEAD}\r\n{ROW}\r\n".encode("utf-16"),
        f"{HEAD}\n{ROW}\n{HEAD}\n{ROW}\n".encode(),
        f"{HEAD}\n{ROW.replace('train', 'a|b|é')}\n".encode("cp1252"),
        "\n".join((HEAD, ROW.replace("train", "two\nlines"))).encode(),
        f"{HEAD}\n{ROW.replace(f'{T}00:00:00', str(MIDNIGHT)).replace(T, '2026-03-02 ')}".encode(),
        f"{HEAD.replace('End|Timelimit', 'ElapsedRaw|TimelimitRaw')}\n"
        f"{ROW.replace(f'{T}01:10:00|1-00:00:00', '3600|1440')}".encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_job(tmp_path, content):
    (tmp_path / "jobs").write_bytes(content)
    past = replay.past_in(tmp_path / "jobs", None)
    assert (past.window.jobs, past.gaps) == ([JOB], {})


@pytest.mark.parametrize(
    ("asked", "given", "gres"),
    [
        ("gres/gpu:a100=2,gres/gpu=2", GIVEN, {"gpu:a100": 2}),
        ("", GIVEN, {"gpu:a100": 2}),
        ("gres/gpu=1", "gres/gpu=4,gres/gpumem=40G,gres/gpuutil=90", {"gpu": 4}),
        ("gres/gpu:1g.10gb=1,gres/gpu=1", "cpu=1", {"gpu:1g.10gb": 1}),
        ("gres/shard=3", "gres/shard=3", {"shard": 3}),
        ("cpu=1", "cpu=2", {}),
    ],
)
def test_a_job_keeps_the_type_that_it_asked_for_and_the_count_that_it_got(asked, given, gres):
    (job,) = trace.read([HEAD, ROW.replace(ASKED, asked).replace(GIVEN, given)], "f").jobs
    assert job.gres == gres


def test_what_cannot_be_reproduced_is_counted():
    start, end = f"{T}00:10:00", f"{T}01:10:00"
    rows = [
        f"{ROW}|{T}00:00:00|",
        ROW.replace("7|", "8_[1-9]|", 1).replace(start, "Unknown").replace(end, "Unknown")
        + "|Unknown|",
        ROW.replace("7|", "9|", 1).replace(start, end).replace(GIVEN, "") + "|None|",
        ROW.replace("7|", "10|", 1).replace(end, "Unknown").replace("1-00:00:00", "UNLIMITED")
        + "||",
        ROW.replace("7|", "11+0|", 1) + f"|{T}00:08:00|course",
        ROW.replace("7|", "12|", 1).replace(end, f"{T}00:20:00") + "||",
        ROW.replace("7|", "12|", 1)
        .replace(start, f"{T}00:40:00")
        .replace(f"{T}00:00:00", f"{T}00:20:00")
        + "||",
    ]
    past = trace.read([f"{HEAD}|Eligible|Reservation", *rows], "f")
    assert past.counted_gaps(0) == {**dict.fromkeys(Gap, 1), Gap.NEVER_STARTED: 2}
    assert [(j.id, j.submitted - MIDNIGHT, j.length, j.limit) for j in past.jobs] == [
        ("7", 0, 3600, 1440),
        ("10", 0, 3600, 0),
        ("12", 0, 1800, 1440),
        ("11+0", 480, 3600, 1440),
    ]


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        ([HEAD.replace("|QOS", "").replace("|Timelimit", "")], 1, "columns QOS, Timelimit cannot"),
        (["JobID  User  Account", "-----  ----  -------"], None, "no bar divides"),
        ([ROW], 1, "columns JobID, User"),
        ([], None, "no bar divides"),
        ([HEAD, ROW, ROW[:50]], 3, "has 8 fields"),
        ([HEAD, ROW.replace(f"{T}00:10:00", "Ystday 14:02")], 2, "Start is 'Ystday 14:02'"),
        ([HEAD, ROW.replace("1-00:00:00", "1 day")], 2, "not a length of time"),
        ([HEAD, ROW.replace("cpu=8", "cpu=lots")], 2, "AllocTRES is"),
    ],
)
def test_bad_input_is_named_with_its_line_and_the_command_that_gives_good(lines, line, words):
    with pytest.raises(Refused) as refusal:
        trace.read(lines, "jobs.txt")
    (finding,) = refusal.value.findings
    assert (finding.code, finding.place) == ("bad-jobs", ("jobs.txt", line))
    assert words in finding.message and trace.COMMAND in finding.fix
