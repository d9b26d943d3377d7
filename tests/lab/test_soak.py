"""Random commands under a stream of jobs, killed at random, with hosts and disks failing meanwhile.

CLUSTERGEN_SOAK_SEED and CLUSTERGEN_SOAK_STEPS choose the run. The seed fixes the first draws; what
each kill interrupts depends on the machine's speed, and so can later draws.
"""

import contextlib
import os
import random
import time
from collections import Counter

import pytest

from tests.support import soak
from tests.support.labs import eventually, lab_for
from tests.support.repositories import upload
from tests.support.sites import ROOT, write_model
from tests.support.soak_steps import WEIGHTS, Soak

pytestmark = [pytest.mark.slow, pytest.mark.soak]
SEED = int(os.environ.get("CLUSTERGEN_SOAK_SEED", "1"))
STEPS = int(os.environ.get("CLUSTERGEN_SOAK_STEPS", "150"))
LOGGED = "echo $SLURM_JOB_NAME.$SLURM_ARRAY_TASK_ID >> ~/{}"
WAITING = "; ".join(
    [LOGGED.format("starts"), "until test -e ~/stop; do sleep 1; done", LOGGED.format("ends")]
)


def fill(lab):
    """What others have set up, and no apply may disturb."""
    lab.sh("scontrol update partitionname=closed state=down")
    lab.sh("scontrol update node=c1 state=drain reason=mine")
    lab.sh(
        "scontrol create reservation reservationname=kept start=now+7days duration=60 nodes=g1 users=root flags=maint"
    )
    lab.running = [
        lab.start("user1", "-J long-gpu -w g1 --gres=gpu:1 -t 600", WAITING),
        lab.start("user1", "-J long-cpu -w g2 -t 600", WAITING),
    ]
    lab.held = [
        lab.submit("user1", f"-J {name} {options}", WAITING)
        for name, options in (("by-user", "--hold"), ("by-admin", "-p closed"))
    ]
    lab.sh(f"scontrol hold {lab.held[1]}")
    lab.submit("user1", "-J closed -p closed --array=1-9:2", WAITING)
    upload(lab, "head2", {"stream.sh": ROOT / "tests/support/job_stream.sh"}, "/srv")
    lab.sh("systemd-run --unit=stream --uid=user1 sh /srv/stream.sh", "head2")


def assert_others_things_stay(lab):
    queue = dict(line.split(" ", 1) for line in lab.sh("squeue -h -o '%i %T %Q'").splitlines())
    assert [queue.get(job, "").split(" ")[0] for job in lab.running] == ["RUNNING"] * 2
    assert [queue.get(job) for job in lab.held] == ["PENDING 0"] * 2
    closed = lab.sh("squeue -h -r -n closed -o '%T %Q'").splitlines()
    assert len(closed) == 5 and all(x.startswith("PENDING") and x != "PENDING 0" for x in closed)
    assert lab.sh("sinfo -h -p closed -o %a") == "down"
    assert lab.node("c1", "%E") == "mine"
    assert "ReservationName=kept" in lab.sh("scontrol show reservation")


def assert_each_job_ran_once_and_is_recorded(lab, excused):
    lab.sh("touch /home/user1/stop; scontrol update partitionname=closed state=up")
    lab.sh(f"scontrol release {','.join(lab.held)}")
    eventually(lambda: lab.head.file("/home/user1/stopped").exists and not lab.sh("squeue -h"), 240)
    starts, ends, accepted = (
        lab.sh(f"cat /home/user1/{n}").split() for n in ("starts", "ends", "accepted")
    )
    assert [job for job, times in Counter(starts).items() if times > 1] == []
    starts, ends = (
        [j for j in jobs if j.partition(".")[0] not in excused] for jobs in (starts, ends)
    )
    assert sorted(ends) == sorted(starts)
    assert set(accepted) - excused - {job.partition(".")[0] for job in starts} == set()

    def records():
        rows = lab.sh("sacct -aXDnP -S now-1day -o JobName,JobID,State").splitlines()
        kept = (row.split("|") for row in rows if row.partition("|")[0] not in excused)
        return sorted((f"{name}.{job.partition('_')[2]}", state) for name, job, state in kept)

    with contextlib.suppress(AssertionError):  # the comparison below says more
        eventually(lambda: all(state == "COMPLETED" for _, state in records()), 90)
    assert records() == sorted((job, "COMPLETED") for job in starts)
    return len(starts)


def test_no_job_record_hold_or_drain_is_lost(tmp_path_factory):
    rng, model = random.Random(SEED), write_model(tmp_path_factory.mktemp("site"), soak.MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.apply()
        fill(lab)
        run = Soak(lab, rng, tmp_path_factory.mktemp("second-admin"))
        try:
            for number, step in enumerate(rng.choices([*WEIGHTS], [*WEIGHTS.values()], k=STEPS), 1):
                run.note(f"{number}. {step.__name__} at {time.strftime('%T')}")
                run.counts[step.__name__] += 1
                step(run)
                if run.is_settled:
                    assert_others_things_stay(lab)
            lab.change("exceptions: {}")
            lab.change("exceptions: {s1: DROP}")
            lab.apply("--drain")
            assert lab.clustergen("plan").json["steps"] == []
            assert_others_things_stay(lab)
            assert lab.sh("sinfo -h -R -o '%N %E'") == "c1 mine"
            run.counts["jobs"] = assert_each_job_ran_once_and_is_recorded(lab, run.excused)
        except Exception as failure:
            log = lab.answer(
                "head",
                "sinfo -NRl; squeue -l; grep -iE 'error|fatal|kill|requeu' /var/log/slurm/slurmctld.log | tail -30",
            )
            failure.add_note("\n".join([f"seed {SEED}, last steps:", *run.log[-12:], log]))
            raise
    run.counts["jobs given up to a restore"] = len(run.excused)
    print(f"seed {SEED}, {STEPS} steps: {dict(sorted(run.counts.items()))}")
