"""Changes the tree of accounts in rounds, and seeds past use. Notes what Slurm shows each time."""

import json
import random
import struct
import time
from pathlib import Path

from small_cluster import (
    STATE,
    as_user,
    converge,
    next_calculation,
    sh,
    stand_up,
    start_slurmctld,
    step_to,
    stop,
)

from clustergen.host import wire
from clustergen.host.slurm import account_reading, demand

USERS = [f"user{n}" for n in range(1, 9)]


def _text(text):
    return struct.pack(">I", len(text) + 1) + text.encode() + b"\0"


def _seed_usage(choose):
    """Small whole numbers, so that many siblings tie."""
    ids = [row.split("|") for row in sh("sacctmgr -nP show assoc format=ID,User").split()]
    stop("slurmctld")
    path, scale = STATE / "assoc_usage", choose.choice([1, 3600, 7919])
    amounts = choose.choice([[0, 1, 2], [0, 0, 0, 3], [1, 2, 3, 4, 6], range(10**5)])
    records = (
        struct.pack(">I", int(id))
        + _text(f"{choose.choice(amounts) * scale}.0")
        + _text("1=0")
        + bytes(4)
        for id, user in ids
        if user
    )
    path.write_bytes(path.read_bytes()[:10] + b"".join(records))
    (STATE / "priority_last_decay_ran").unlink(missing_ok=True)
    start_slurmctld()


def _after_the_next_calculation():
    next_calculation(1)
    moment = int(time.time()) + 600
    step_to(moment)
    return {
        "now": next_calculation(moment),
        "sshare": sh("sshare -anP --format=Account,User,FairShare"),
        "sprio": sh("sprio -h -o '%i %r %Y'"),
    }


def _state():
    return wire.dumps([account_reading.read("test"), demand.read()])


def main():
    orders = json.loads(Path("/etc/slurm/orders.json").read_text())
    stand_up(USERS)
    for user, options in orders["jobs"]:
        sh(as_user(user, f"sbatch -D /tmp {options} --wrap true"))
    sh("scontrol update job=1 priority=4242; scontrol update job=2 sitefactor=77")
    rounds = []
    for seed in orders["seeds"]:
        _seed_usage(random.Random(seed))
        seeded, state = _after_the_next_calculation(), _state()
        converge(f"accounts-{seed}.json", remove_former=True)
        sh("scontrol reconfigure")  # as a plan does when what members inherit changes
        rounds.append({"state": state, "seeded": seeded, "changed": _after_the_next_calculation()})
    return rounds
