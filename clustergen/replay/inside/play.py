"""Submits each job at its time, ends it after its length, and notes when slurmctld starts it.

It reads a request from standard input, and prints lines of JSON: its progress, then the outcome.
"""

import ctypes
import heapq
import json
import os
import sys
from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile

from clustergen.findings import Refused
from clustergen.host.core.programs import output
from clustergen.host.slurm import scontrol
from clustergen.host.spec.terms import terms_of
from clustergen.replay.inside import terms
from clustergen.replay.inside.daemons import LEAD_SECONDS, Cluster
from clustergen.replay.inside.run import Fate, Job, Outcome, Request

_LONGEST_STEP = 300  # Slurm's PriorityCalcPeriod
_BACKFILL_INTERVAL = 30
_BACKFILL_SECONDS = 33  # within this time after a change, both of Slurm's schedulers have run
_REQUEUE_SECONDS = 120  # for which Slurm holds a job that it has requeued
_NOBODY = 65534


@dataclass
class _Entry:
    job: Job
    submitted: int
    left: int  # seconds to run
    ran: list[list[int]] = field(default_factory=list)
    refusal: str = ""
    is_preempted: bool = False


class _Client:
    def __init__(self, most_jobs: int) -> None:
        self.library = ctypes.CDLL("/tmp/client.so", ctypes.RTLD_GLOBAL)
        self.library.slurm_init(None)
        self.ids, self.pending = (ctypes.c_int * (most_jobs + 1))(), ctypes.c_uint()

    def submit(self, job: Job, uid: int) -> tuple[int, str]:
        """The id, or 0 and why Slurm refuses the job."""
        is_even = all(count % job.nodes == 0 for count in job.gres.values())
        share = job.nodes if is_even else 1
        gres = ",".join(f"gres/{name}:{count // share}" for name, count in job.gres.items())
        texts = (job.account, job.partition, job.qos, *((gres, "") if is_even else ("", gres)))
        encoded = (text.encode() for text in (*texts, job.licenses, job.features))
        sizes = (job.limit, job.nodes, job.cpus, job.memory // job.nodes)
        refusal = ctypes.create_string_buffer(200)
        number = self.library.submit(uid, *encoded, *sizes, refusal, len(refusal))
        return number, refusal.value.decode()

    def started(self) -> list[int] | None:
        count = self.library.list_started(self.ids, ctypes.byref(self.pending))
        return None if count < 0 else self.ids[:count]


class _Play:
    def __init__(self, request: Request) -> None:
        self.request, self.step, self.now = request, request.step, request.start
        self.cluster, self.client = Cluster(request), _Client(len(request.jobs))
        self.entries = [
            _Entry(
                job, request.start + self._rounded(job.submitted - request.start), self._length(job)
            )
            for job in request.jobs
        ]
        self.unsubmitted = deque(self.entries)
        self.requeued: deque[tuple[int, _Entry]] = deque()  # each with the time at which it returns
        self.by_id: dict[int, _Entry] = {}
        self.running: dict[int, int] = {}  # when each will end
        self.waiting: dict[int, int] = {}  # how many GPUs each job that has not started needs
        self.ends: list[tuple[int, int]] = []
        self.closely_until = self.now + _BACKFILL_SECONDS  # until then, no step is skipped
        declared = self.cluster.associations
        has_terms = declared and terms_of(declared).entries
        self.keeper = terms.Keeper(declared, request.spent) if declared and has_terms else None

    def _rounded(self, seconds: int) -> int:
        return max(round(seconds / self.step), 0) * self.step

    def _length(self, job: Job) -> int:
        return self._rounded(job.length)

    def _end_the_due(self) -> bool:
        """Returns whether a job has ended."""
        has_ended = False
        while self.ends and self.ends[0][0] <= self.now:
            end, number = heapq.heappop(self.ends)
            if self.running.get(number) == end:
                del self.running[number]
                self.client.library.complete(number)
                self.cluster.slurmctld.come_to_rest()
                has_ended = True
        return has_ended

    def _submit(self, entry: _Entry) -> None:
        number, refusal = self.client.submit(
            entry.job, self.cluster.uids.get(entry.job.user, _NOBODY)
        )
        self.by_id[number], entry.refusal = entry, "" if entry.ran else refusal
        self.waiting |= {number: entry.job.gpus} if number else {}

    def _submit_the_due(self) -> bool:
        due = []
        while self.requeued and self.requeued[0][0] <= self.now:
            due.append(self.requeued.popleft()[1])
        while self.unsubmitted and self.unsubmitted[0].submitted <= self.now:
            due.append(self.unsubmitted.popleft())
        for entry in due:
            self._submit(entry)
        return bool(due)

    def _start_those_that_were_running(self) -> None:
        """Slurm starts only so many jobs in one pass."""
        while self.unsubmitted and self.unsubmitted[0].job.submitted < self.request.start:
            self._submit(self.unsubmitted.popleft())
        first = self.request.start - LEAD_SECONDS - self.request.phase
        for moment in range(first + _BACKFILL_INTERVAL, self.request.start, _BACKFILL_INTERVAL):
            self.cluster.set_time(moment)
            if moment + _BACKFILL_INTERVAL >= self.request.start:
                # Backfill rests while nothing changes, and would then always run at the start.
                output("scontrol", "update", "nodename=ALL", "comment=replay")
            self.cluster.wake_the_due()

    def _note_the_started(self) -> bool:
        """Returns whether a job has started or has been preempted."""
        listed = self.client.started()
        if listed is None:
            raise self.cluster.slurmctld.failure("does not answer")
        running = {number for number in listed if number > 0}
        stopped, started = self.running.keys() - running, running - self.running.keys()
        for number in stopped:
            entry, end = self.by_id[number], self.running.pop(number)
            entry.ran[-1][1], entry.is_preempted = self.now, True
            # A job that is requeued starts over, and one that is suspended goes on.
            entry.left = end - self.now if -number in listed else self._length(entry.job)
            if (
                -number not in listed
                and [entry.job.partition, entry.job.qos] in self.request.requeued
            ):
                self.requeued.append((self.now + self._rounded(_REQUEUE_SECONDS), entry))
            self.closely_until = self.now + _REQUEUE_SECONDS
        for number in started:
            entry = self.by_id[number]
            self.waiting.pop(number, None)
            self.running[number] = end = self.now + entry.left
            entry.ran.append([self.now, end])
            heapq.heappush(self.ends, (end, number))
        return bool(stopped or started)

    def _next_moment(self) -> int:
        moments = [self.now + _LONGEST_STEP]
        moments += [self.ends[0][0]] if self.ends else []
        moments += [self.unsubmitted[0].submitted] if self.unsubmitted else []
        moments += [self.requeued[0][0]] if self.requeued else []
        moments += [self.now] if self.client.pending.value and self.now < self.closely_until else []
        moments += [self.now - self.now % terms.INTERVAL + terms.INTERVAL] if self.keeper else []
        return max(min(moments), self.now + self.step)

    def _keep_terms(self, keeper: terms.Keeper) -> None:
        """Only the accounts that have a job to start in the next interval need their limits."""
        waiting = (
            scontrol.queue(["Account", "Reason"], "--all", "-tPD")
            if self.client.pending.value
            else []
        )
        until = self.now + terms.INTERVAL
        coming = takewhile(lambda entry: entry.submitted < until, self.unsubmitted)
        keeper.note_the_waiting(waiting)
        keeper.keep(self.now, {*(one[0] for one in waiting), *(one.job.account for one in coming)})
        self.cluster.come_to_rest()

    def _is_backfill_of_use(self) -> bool:
        """It takes most of a run's time, and can start nothing while too few GPUs are free."""
        if self.request.gpus is None or self.step < _BACKFILL_SECONDS:
            return True
        free = self.request.gpus - sum(self.by_id[number].job.gpus for number in self.running)
        return any(gpus <= free for gpus in self.waiting.values())

    def _turn(self, before: int) -> None:
        self.cluster.slurmctld.come_to_rest()  # or a thread could see either time
        self.cluster.set_time(self.now)
        if self.keeper:
            for job in (self.by_id[number].job for number in self.running):
                self.keeper.charge(job.account, before, job.gpus * (self.now - before))
            if self.now % terms.INTERVAL == 0 or self.now == self.request.start:
                self._keep_terms(self.keeper)
        changes = [self._end_the_due(), self._submit_the_due()]
        if changes[0]:
            self.cluster.note_the_end_of_jobs()
        self.cluster.wake_the_due(with_backfill=False)
        changes.append(self._note_the_started())
        if self._is_backfill_of_use():
            self.cluster.wake_the_due()
            changes.append(self._note_the_started())
        if any(changes) and self.step < _BACKFILL_SECONDS:
            self.closely_until = max(self.closely_until, self.now + _BACKFILL_SECONDS)

    def outcome(self) -> Outcome:
        request, before, shown = self.request, self.now, -1
        self._start_those_that_were_running()
        while True:
            self._turn(before)
            has_jobs = self.unsubmitted or self.requeued or self.client.pending.value
            is_busy = has_jobs or self.now < request.end
            if not is_busy or self.now >= request.last_moment:
                break
            percent = min(
                100 * (self.now - request.start) // max(request.end - request.start, 1), 99
            )
            if percent != shown:
                print(json.dumps({"percent": (shown := percent)}), flush=True)
            before, self.now = self.now, self._next_moment()
        waiting = scontrol.queue(["JobID", "Reason"], "--all", "--states=PD")
        reasons = {self.by_id[int(number)].job.id: reason for number, reason in waiting}
        fates = [
            Fate(one.submitted, one.ran, one.refusal, reasons.get(one.job.id, ""), one.is_preempted)
            for one in self.entries
        ]
        return Outcome(fates, self.now, self.keeper.ran_out if self.keeper else {})


def main() -> None:
    for name in ("LD_PRELOAD", "REPLAY_CLOCK"):  # Slurm's commands keep the true time
        del os.environ[name]
    request = Request(*json.load(sys.stdin))
    try:
        outcome = _Play(request._replace(jobs=[Job(*job) for job in request.jobs])).outcome()
        print(json.dumps({"outcome": outcome}))
    except Refused as refusal:
        print(json.dumps({"findings": [finding.to_json() for finding in refusal.findings]}))


if __name__ == "__main__":
    main()
