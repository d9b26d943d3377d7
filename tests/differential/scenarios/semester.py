"""March 2031 and the first days of April, with an account that takes all that it can get."""

import signal
import time

from small_cluster import (
    as_user,
    next_calculation,
    sh,
    stand_up,
    start_slurmctld,
    step_to,
    stop,
    until,
    works,
)

from clustergen.host import wire
from clustergen.host.slurm import budgets, job_records, terms
from clustergen.host.spec.terms import budgets_of


def day(number, month=3, hour=0):
    return time.mktime((2031, month, number, hour, 0, 1, 0, 0, -1))


def go_to(moment):
    """And run what the timer runs."""
    step_to(moment)
    next_calculation(moment)
    until(lambda: "DBD Agent queue size: 0" in sh("sdiag"))
    terms.keep()


def starts(user, options):
    return works(as_user(user, f"salloc --no-shell --immediate -c2 --mem=10 {options}"))


def submits(user, options):
    return works(as_user(user, f"sbatch -D /tmp -o /dev/null {options} --wrap 'exec sleep 900'"))


def use_what_starts(killed):
    """Each job runs until a minute before its time limit."""
    ways = ["", "-q other", "-p scavenger", "-A below"]
    for gpus, minutes in ((2, 180), (1, 60), (1, 10)):
        if any(starts("user1", f"-J greedy --gres=gpu:{gpus} -t {minutes} {way}") for way in ways):
            begun = time.time()
            go_to(begun + minutes * 30)
            go_to(begun + minutes * 60 - 60)
            killed += [minutes] if sh("squeue -h -n greedy -o %T") != "RUNNING\n" else []
            sh("scancel -n greedy")
            until(lambda: not sh("squeue -h -n greedy"))
            go_to(time.time() + 300)
            return True
    return False


def hours_used(first, last):
    period = f"-T -S 2031-{first} -E 2031-{last} -A course,below"
    rows = [row.split("|") for row in sh(f"sacct -aXnP {period} -o ElapsedRaw,AllocTRES").split()]
    return sum(int(s) * int(tres.split("gres/gpu=")[1][0]) for s, tres in rows if tres) / 3600


def main():
    step_to(day(1))
    stand_up(["user1", "user2", "user3"], "g1")
    seen = {"killed": [], "grant": {}, "member": {}}
    seen["too large is accepted"] = any(
        submits("user1", f"-A {account} --gres=gpu:4 -t 6:00:00") for account in ("course", "below")
    )
    assert submits("user1", "--hold -J late --gres=gpu:1 -t 60")
    for number in range(1, 32):
        go_to(day(number, hour=1))
        if number in (5, 20):  # a crash, and the way in which a backup controller reads the state
            stop("slurmctld", signal.SIGKILL if number == 5 else signal.SIGTERM)
            start_slurmctld(*["-R"] if number == 20 else [])
        if number == 12:
            assert starts("user2", "-J long -q deadline -t 9-0") and starts(
                "user3", "-J long -t 9-0"
            )
            assert submits("user2", "-J after -q deadline --begin=2031-03-17")
            assert submits("user3", "-J after --begin=2031-03-17")
        if number in (14, 15, 16):
            seen["grant"][number] = submits("user2", "--hold -q deadline")
            assert submits("user2", "--hold")
            seen["member"][number] = submits("user3", "--hold")
            seen["running"] = sh("squeue -h -n long -o %T").split()
        use_what_starts(seen["killed"])
    sh("scontrol release name=late")
    go_to(day(1, 4) - 300)
    time.sleep(1.5)
    seen["last night"] = sh("squeue -h -n late -o '%T %r'").split()
    go_to(day(1, 4))
    until(lambda: sh("squeue -h -n late -o %T") == "RUNNING\n")
    seen["after their days"] = sh("squeue -h --states=all -n after -o %T").split()
    seen["march"] = hours_used("03-01", "04-01")
    march = job_records.Period("2031-03-01", "2031-03-31")
    declared = budgets_of(terms.recorded())
    seen["standing"] = wire.dumps(budgets.at_the_end_of(march, declared, {"below": "course"}))
    return seen
