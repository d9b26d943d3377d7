"""Past jobs as `sacct -P` prints them: made up, or from the public trace of Philly."""

import csv
import datetime

from tests.support.sites import write_model

MONDAY = datetime.datetime(2026, 3, 2)
HEADER = "JobID|User|Account|Partition|QOS|Submit|Start|End|Timelimit|ReqTRES"
HOUR, WEEK = 3600, 7 * 86400


def job(account, at, length, gpus=1, *, user=None, kind="gpu", nodes=1, limit=None, **more):
    """`at` is in seconds after MONDAY. It really started after `wait`, which is 0 unless given."""
    start = at + more.get("wait", 0)
    times = [MONDAY + datetime.timedelta(seconds=t) for t in (at, start, start + length)]
    minutes = -(-(limit or length) // 60)
    count = max(gpus, 1)
    return [
        user or f"{account}1",
        account,
        more.get("partition", "main"),
        more.get("qos", "normal"),
        *(moment.isoformat(timespec="seconds") for moment in times),
        f"{minutes // 1440}-{minutes // 60 % 24:02}:{minutes % 60:02}:00",
        f"cpu={2 * count},mem={4 * count}G,node={nodes}" + (f",gres/{kind}={gpus}" if gpus else ""),
    ]


def saved(path, jobs, ids=None):
    rows = ("|".join((str(n), *one)) for n, one in zip(ids or range(1, 10**6), jobs, strict=False))
    path.write_text("\n".join((HEADER, *rows)) + "\n")
    return path


def philly(corpus, folder, every, gpus, has_limits=True):
    """The week from 6 November 2017. The trace has no time limits, so they are made up.

    As in the tutorial, no job may run for over 7 days. With `has_limits`, a job asks for twice its
    length, and otherwise for those 7 days.
    """
    first = datetime.datetime(2017, 11, 6)
    with (corpus / "traces/philly.csv").open() as stream:
        rows = sorted(csv.DictReader(stream), key=lambda row: row["timestamp"])
    timed = (
        ((datetime.datetime.fromisoformat(r["timestamp"]) - first).total_seconds(), r) for r in rows
    )
    week = [(int(at), row) for at, row in timed if 0 <= at < WEEK][::every]
    jobs = []
    for at, row in week:
        count, length = int(row["num_gpus"]), max(int(float(row["duration"])), 1)
        length = min(length, WEEK)
        nodes, limit = -(-count // 8), min(max(2 * length, HOUR), WEEK) if has_limits else WEEK
        jobs.append(job(f"a{row['cluster']}", at, length, count, nodes=nodes, limit=limit))
    model = {
        "slurm": {"version": "26.05"},
        "nodes": {"gpu": {"hosts": f"g[1-{gpus // 8}]", "gpus": {"a100": 8}}},
        "partitions": {"main": {"max_time": "7d"}},
        "accounts": {one[1]: {"users": [one[0]]} for one in jobs},
    }
    return write_model(folder / "site", model), saved(folder / "jobs.txt", jobs)
