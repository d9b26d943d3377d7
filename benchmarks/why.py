"""`clustergen-why` on a long queue, with real daemons."""

from benchmarks.timing import row
from tests.differential.played import files_of, play


def long_queue(folder):
    accounts = {f"a{n}": {"users": [f"user{n}"], "total": {"gpus": 4}} for n in range(1, 21)}
    model = {"slurm": {"conf": {"MaxJobCount": 20_000}}, "accounts": accounts}
    fed, job, user = play("long_queue", "24.11", files_of(folder, "24.11", model))
    row("`clustergen-why JOB`, 10,000 jobs", job, "the Slurm commands that it runs", fed, 2)
    row("`clustergen-why USER`, 10,000 jobs", user, "the Slurm commands that it runs", fed, 2)
