"""For the benchmark: clustergen-why on 10,000 jobs, beside the commands that it runs."""

import os
import shlex
import statistics
import subprocess
import time

from small_cluster import as_user, install_host_code, sh, stand_up

from clustergen.host.slurm import assoc_cache
from clustergen.host.why import facts

USERS = [f"user{n}" for n in range(1, 21)]


def seconds(command):
    start, environment = time.perf_counter(), {"PATH": os.environ["PATH"]}
    line = as_user("user1", f"sh -c {shlex.quote(command)}")
    subprocess.run(line, shell=True, check=True, stdout=subprocess.DEVNULL, env=environment)
    return time.perf_counter() - start


def main():
    stand_up(USERS, "g1")
    install_host_code()
    for user in USERS[::-1]:
        each = "sbatch -D /tmp -o /dev/null -t 600 --gres=gpu:1 --wrap 'exec sleep 3000' -J"
        sh(as_user(user, f'sh -c "seq 500 | xargs -P2 -n1 {each}"'))
    assert len(sh("squeue -h -o %i").split()) == 10_000
    layout = ",".join(f"{field}:|" for field in (*facts.JOB_FIELDS, "OverSubscribe"))
    shown = ("node", "partition", "reservation", "licenses")
    commands = [("squeue", "-h", "--all", "-O", layout), assoc_cache.COMMAND, facts.SHOW_QOS]
    commands += [("scontrol", "show", "config"), *((*facts.SHOW, what) for what in shown)]
    trials = [" && ".join(map(shlex.join, commands))]
    trials += [f"/usr/local/bin/clustergen-why {subject}" for subject in (10_000, "user1")]
    turns = [list(map(seconds, trials)) for _ in range(12)][1:]
    return list(map(statistics.median, zip(*turns, strict=True)))
