"""Reads past jobs from `sacct -P` output, as people save it. Pure."""

import calendar
import datetime
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen.findings import Place, Refused, Word
from clustergen.host.slurm.past_jobs import COLUMNS
from clustergen.host.spec.times import seconds_in
from clustergen.replay.inside.run import Job

COMMAND = f"sacct --allusers --allocations --parsable2 --starttime=now-30days --format={COLUMNS}"
# Each needs one of its columns.
_NEEDED = (
    ("JobID", "JobIDRaw"), ("User",), ("Account",), ("Partition",), ("QOS",), ("Submit",),
    ("Start",), ("End", "Elapsed", "ElapsedRaw"), ("Timelimit", "TimelimitRaw"),
    ("ReqTRES", "AllocTRES"),
)  # fmt: skip
# Users write these, so they can hold a bar or a line break.
_FREE_TEXT = ("jobname", "constraints", "comment", "submitline", "workdir")
_NO_TIME = ("", "unknown", "none")
_MIB = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2, "P": 1024**3}
_NOT_REQUESTS = ("gpumem", "gpuutil")
_HELD_SECONDS = 60


class Gap(Word):
    """What a replay cannot reproduce of a job."""

    NEVER_STARTED = "never started, so the length is unknown; left out"
    STILL_RUNNING = "still running; given the length so far"
    HELD = "held by a dependency, a start time or an array's limit; submitted when that ended"
    REQUEUED = "requeued; given the length of the last run"
    RESERVATION = "ran in a reservation; submitted without it"
    HETEROGENEOUS = "part of a heterogeneous job; submitted as a job of its own"


class Trace(NamedTuple):
    jobs: Sequence[Job]  # by the time at which they were submitted
    gaps: Sequence[tuple[int, Gap]]  # each with the time of its job

    def counted_gaps(self, since: int) -> Counter[Gap]:
        return Counter(gap for at, gap in self.gaps if at >= since)


class _Row(NamedTuple):
    cells: Mapping[str, str]
    place: Place

    def text(self, *columns: str) -> str:
        return next(filter(None, (self.cells.get(column.lower()) for column in columns)), "")

    def refusal(self, column: str, kind: str) -> Refused:
        message = f"{column} is {self.text(column)[:60]!r}, which is not {kind}"
        fix = f"unset SLURM_TIME_FORMAT, and save the output of: {COMMAND}"
        return Refused.of("bad-jobs", message, fix, self.place)

    def time(self, column: str) -> int | None:
        if (text := self.text(column)).lower() in _NO_TIME:
            return None
        try:
            return moment_in(text)
        except (ValueError, OverflowError, OSError):
            raise self.refusal(column, "a time") from None

    def seconds(self, column: str, raw_unit: int) -> int | None:
        """None for a word, such as UNLIMITED or Partition_Limit."""
        text, raw = self.text(column), self.text(f"{column}Raw")
        if re.fullmatch(r"[0-9]{1,9}", raw):
            return int(raw) * raw_unit
        if not re.fullmatch(r"[A-Za-z_]*|([0-9]{1,4}-)?[0-9]{1,4}(:[0-9]{2}){1,2}", text):
            raise self.refusal(column, "a length of time")
        return seconds_in(text)

    def resources(self, column: str) -> dict[str, int]:
        amounts = {}
        for item in filter(None, self.text(column).split(",")):
            found = re.fullmatch(r"([\w/:.+@-]+)=([0-9]{1,12}(?:\.[0-9]+)?)([KMGTP]?)", item)
            if not found:
                raise self.refusal(column, "a list like cpu=4,mem=16G,gres/gpu=1")
            name, number, unit = found.groups()
            scale = _MIB[unit] * (2**20 if unit and name != "mem" else 1)
            amounts[name] = min(int(float(number) * scale), 2**31 - 1)
        return amounts


def moment_in(text: str) -> int:
    """A local time is read as UTC, so that its days stay those of the controller."""
    if re.fullmatch(r"[0-9]{9,10}", text):
        return int(text)
    moment = datetime.datetime.fromisoformat(text)
    if not 1990 < moment.year < 2100:
        raise ValueError(text)
    return calendar.timegm(moment.timetuple())


def _header(line: str, place: Place) -> list[str]:
    names = [name.strip().lower() for name in line.split("|")]
    if lacking := [one[0] for one in _NEEDED if not {name.lower() for name in one} & set(names)]:
        message = f"the column{'s' if lacking[1:] else ''} {', '.join(lacking)} cannot be found"
        message += " in the header" if len(names) > 1 else ", as no bar divides any line"
        raise Refused.of("bad-jobs", message, f"save the output of: {COMMAND}", place)
    return names


def _rows(lines: Iterable[str], file: str) -> Iterator[_Row]:
    """`sacct -p` ends each line with a bar, which makes one more column with no name."""
    numbered = ((Place(file, n), line.rstrip()) for n, line in enumerate(lines, 1) if line.strip())
    # Whoever copies the output from a terminal also gets the command.
    place, first = next((one for one in numbered if "|" in one[1]), (Place(file), ""))
    names, pending = _header(first, place), ""
    free = next((index for index, name in enumerate(names) if name in _FREE_TEXT), None)
    for its_place, line in numbered:
        if line == first:  # several outputs in one file
            continue
        place, pending = (place, f"{pending}\n{line}") if pending else (its_place, line)
        cells = pending.split("|")
        if free is not None and len(cells) < len(names):
            continue
        if free is not None:
            end = free + len(cells) - len(names) + 1
            cells[free:end] = ["|".join(cells[free:end])]
        if len(cells) != len(names):
            break
        yield _Row(dict(zip(names, map(str.strip, cells), strict=True)), place)
        pending = ""
    if pending:
        message = f"this line has {pending.count('|') + 1} fields, and the header has {len(names)}"
        raise Refused.of("bad-jobs", message, f"delete it, or save the output of: {COMMAND}", place)


def _gres(asked: Mapping[str, int], given: Mapping[str, int]) -> dict[str, int]:
    """The type is the one that the job asked for, as it could have run on any other otherwise."""
    own = {k.removeprefix("gres/"): n for k, n in (asked or given).items() if k.startswith("gres/")}
    typed = {name.partition(":")[0] for name in own if ":" in name}
    gres = {k: n for k, n in own.items() if n and k not in (*typed, *_NOT_REQUESTS)}
    gpus = [name for name in gres if name.partition(":")[0] == "gpu"]
    if len(gpus) < 2 and given.get("gres/gpu"):  # a job that takes whole nodes gets all their GPUs
        gres[gpus[0] if gpus else "gpu"] = given["gres/gpu"]
    return gres


def _job(row: _Row, start: int, submitted: int, length: int) -> Job:
    asked, given = row.resources("ReqTRES"), row.resources("AllocTRES")
    amounts = {**asked, **given}
    licenses = (
        f"{k.partition('/')[2]}:{n}" for k, n in amounts.items() if k.startswith("license/")
    )
    limit = -(-(row.seconds("Timelimit", 60) or 0) // 60)
    return Job(
        row.text("JobID", "JobIDRaw"),
        user=row.text("User"),
        account=row.text("Account"),
        partition=row.text("Partition"),
        qos=row.text("QOS"),
        submitted=submitted,
        started=start,
        length=min(length, limit * 60) if limit else length,
        limit=limit,
        nodes=max(amounts.get("node", 1), 1),
        cpus=amounts.get("cpu", 0),
        memory=amounts.get("mem", 0),
        gres=_gres(asked, given),
        licenses=",".join(licenses),
        features=row.text("Constraints"),
    )


def _parsed(row: _Row) -> tuple[int, Job | None, list[Gap]]:
    submitted, start, end = row.time("Submit"), row.time("Start"), row.time("End")
    if submitted is None:
        raise row.refusal("Submit", "a time")
    has_nothing = "alloctres" in row.cells and not row.text("AllocTRES")
    elapsed = row.seconds("Elapsed", 1)
    if start is None or (has_nothing and start == end):
        return submitted, None, [Gap.NEVER_STARTED]
    eligible = min(row.time("Eligible") or submitted, start)
    is_running = end is None and ("end" in row.cells or row.text("State") == "RUNNING")
    tests = {
        Gap.STILL_RUNNING: is_running,
        Gap.HELD: eligible > submitted + _HELD_SECONDS,
        Gap.RESERVATION: row.text("Reservation"),
        Gap.HETEROGENEOUS: "+" in row.text("JobID"),
    }
    # Elapsed leaves out the time that a job was suspended, and a change to summer time.
    length = elapsed if elapsed is not None else -1 if end is None else max(end - start, 0)
    ready = eligible if tests[Gap.HELD] else min(submitted, start)
    return ready, _job(row, start, ready, length), [gap for gap, holds in tests.items() if holds]


def read(lines: Iterable[str], file: str) -> Trace:
    latest: dict[str, tuple[int, Job | None, list[Gap]]] = {}
    for row in _rows(lines, file):
        if "." in (number := row.text("JobID", "JobIDRaw")):  # a step
            continue
        new, old = _parsed(row), latest.get(number)
        if old and old[1] and new[1] and old[1].started != new[1].started:
            (_, first, _), new = sorted((old, new), key=lambda one: one[1].started if one[1] else 0)
            assert first and new[1]
            job = new[1]._replace(submitted=first.submitted, started=first.started)
            new = (first.submitted, job, [*{*new[2], Gap.REQUEUED} - {Gap.HELD}])
        if not (old and old[1] and not new[1]):
            latest[number] = new
    jobs = [job for _, job, _ in latest.values() if job]
    now = max((job.started + max(job.length, 0) for job in jobs), default=0)
    whole = (job._replace(length=now - job.started) if job.length < 0 else job for job in jobs)
    gaps = [(at, gap) for at, _, own in latest.values() for gap in own]
    return Trace(sorted(whole, key=lambda job: (job.submitted, len(job.id), job.id)), gaps)
