"""Accounting records as sacct gives them, and a made-up month of them."""

import random

from clustergen.host.slurm.job_records import Record
from clustergen.host.spec.job_summary import Summary
from clustergen.model.loader import open_site
from clustergen.reports import formats
from clustergen.reports.collect import Share, Usage, parents_in
from clustergen.reports.jobs import Jobs
from clustergen.reports.tables import tables
from clustergen.reports.usage import Running, jobs_of
from tests.support.sites import INVENTORIES

NOW, HOUR = 1_790_000_000, 3600


def record(number=1, start=NOW - 2 * HOUR, seconds=HOUR, summary=None, **fields):
    usual = {
        "id": str(number),
        "label": str(number),
        "user": "user1",
        "account": "vision",
        "name": "train",
    }
    usual |= {"state": "COMPLETED", "nodes": "g1", "resources": "cpu=8,gres/gpu:a100=2,gres/gpu=2"}
    times = {"start": str(start), "end": str(start + seconds), "elapsed": str(seconds)}
    return Record(**{**usual, **times, "comment": str(summary or ""), **fields})


def usage_of(site, records, running=None, days=7, shares=()):
    start = NOW - days * 24 * HOUR
    jobs = Jobs(jobs_of(records, site.config, (start, NOW), running or {}), idle_after=1800)
    return Usage(site.cluster.name, start, NOW, jobs, list(shares), [], parents_in(shares))


def made_up_month(site):
    """For the picture in the docs. The site is the department's."""
    draw, records = random.Random(1), []
    habits = {
        "user1": ("vision", 0.9),
        "user2": ("vision", 0.3),
        "user3": ("speech", 0.7),
        "user4": ("teaching", 0.1),
    }
    for number in range(1000, 1400):
        user, (account, busy) = draw.choice(list(habits.items()))
        node, kind = draw.choice([("rtx01", "rtx8000"), ("amp01", "a100"), ("hop01", "h100")])
        gpus, seconds = (
            draw.choice([1, 1, 2]),
            draw.randrange(600, (4 if busy < 0.2 else 20) * HOUR),
        )
        start, total, busy = (
            NOW - draw.randrange(seconds, 30 * 24 * HOUR),
            gpus * seconds,
            busy * draw.uniform(0.6, 1.1),
        )
        occupancy = (total, total * busy * 0.6) if kind == "h100" else (0, 0)
        summary = Summary(
            start, 1, total, total * busy, *occupancy, draw.uniform(0.1, 1), total * 250
        )
        resources = f"cpu={gpus * 8},gres/gpu:{kind}={gpus},gres/gpu={gpus}"
        fields = {"user": user, "account": account, "nodes": node, "resources": resources}
        records.append(record(number, start, seconds, summary if number % 9 else None, **fields))
    records.append(
        record(
            1400,
            NOW - 5 * HOUR,
            5 * HOUR,
            state="RUNNING",
            nodes="amp02",
            name="notebook",
            user="user2",
        )
    )
    running = {"1400": Running(Summary(0, 1, 10 * HOUR, 300, memory=0.05), [4.5 * HOUR] * 2)}
    shares = [
        Share("speech", 0, 0.4, 0.31),
        Share("teaching", 0, 0.1, 0.06),
        Share("vision", 0, 0.5, 0.63),
    ]
    return usage_of(site, records, running, 30, shares)


if __name__ == "__main__":
    month = made_up_month(open_site(INVENTORIES / "department"))
    print(formats.as_page(month, list(tables(month)), 4))
