"""What jobs get on g1, which is the richer node of their partition."""

import json
from pathlib import Path

from small_cluster import as_user, sh, stand_up, until


def main():
    stand_up(["user1"], "g1")
    given = {}
    for options in json.loads(Path("/etc/slurm/requests.json").read_text()):
        sh(as_user("user1", f"salloc --no-shell -w g1 {options}"))
        given[options] = sh("squeue -h -O tres-alloc:").split(",")[:2]
        sh("scancel -u user1")
        until(lambda: not sh("squeue -h"))
    step = "srun --gres=gpu:h100:1 -D /tmp --cpu-bind=none printenv SLURM_CPUS_ON_NODE"
    return {**given, "srun": sh(as_user("user1", step)).split()[-1]}
