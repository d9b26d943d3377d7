"""Changes a deep tree of accounts in rounds, and notes what slurmctld goes by after each."""

import json
import time
from pathlib import Path

from small_cluster import as_user, converge, sh, stand_up, works

from clustergen.host import wire
from clustergen.host.slurm import account_reading
from clustergen.host.slurm.assoc_cache import COMMAND, Cache


def in_force():
    time.sleep(0.3)  # slurmdbd tells slurmctld after it has answered sacctmgr
    cache = Cache(sh(" ".join(COMMAND)))
    found = {}
    for one in (one for one in cache.lines if one.user == "user1" and not one.partition):
        own = {limit.field: limit.value for limit in cache.limits(one) if limit.value is not None}
        own["accounts"] = [above.account for above in cache.lineage(one)[1:]]
        own["lineage"], own["priority"] = cache.value(one, "Lineage"), cache.value(one, "Priority")
        for qos in ("normal", "high"):
            own[qos] = works(
                as_user("user1", f"sbatch -H -D /tmp -A {one.account} -q {qos} -t 1 --wrap true")
            )
        found[one.account] = own
    return found


def main():
    stand_up(["user1"])
    sh("sacctmgr -i add user user1 account=f partition=other maxjobs=99")
    rounds = []
    for seed in json.loads(Path("/etc/slurm/seeds.json").read_text()):
        before = account_reading.read("test")
        converge(f"accounts-{seed}.json")
        change = wire.dumps([before, account_reading.read("test")])
        at_once = in_force()
        sh("scontrol reconfigure")
        rounds.append([change, at_once, in_force()])
    assert sh("sacctmgr -nP show assoc partition=other format=MaxJobs") == "99\n"
    return rounds
