"""Jobs through 2031, of which many span two months, and the records that `report` would get."""

import calendar
import random
import time

from small_cluster import as_user, sh, stand_up, step_to, until

from clustergen.host import wire
from clustergen.host.slurm.job_records import Period, stream


def first_of(month):
    return time.mktime((2031, month, 1, 0, 0, 0, 0, 0, -1))


def main():
    choose = random.Random(1)
    step_to(first_of(1))
    stand_up(["user1"], "g1")
    for month in range(1, 13):
        step_to(first_of(month + 1) - choose.randint(1, 5) * 86400)
        for _ in range(3):
            kind, partition = choose.choice(["a100", "h100"]), choose.choice(["main", "scavenger"])
            options = f"-A {choose.choice('ab')} -p {partition} --gres=gpu:{kind}:1 -t 20-0"
            sh(as_user("user1", f"salloc --no-shell -c2 --mem=10 {options}"))
            step_to(time.time() + choose.randint(1, 86400 // 4))
        step_to(time.time() + (choose.randint(1, 9 * 86400) if month < 12 else 60))
        sh("scancel -u user1")
        until(lambda: not sh("squeue -h"))
    step_to(first_of(13) + 3600)
    until(lambda: "RUNNING" not in sh("sacct -aXn -S 2031-01-01 -o State"))
    periods = [
        Period(f"2031-{m:02}-01", f"2031-{m:02}-{calendar.monthrange(2031, m)[1]}")
        for m in range(1, 13)
    ]
    periods.append(Period("2031-01-01", "2031-12-31"))
    return {
        "streams": [wire.dumps(list(stream(period))) for period in periods],
        "sacct": sh("sacct -aXnP -S 2031-01-01 -o Account,Partition,ElapsedRaw,AllocTRES"),
    }
