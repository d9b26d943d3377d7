"""slurmctld -R reads the saved state as a backup controller does when it takes over."""

from small_cluster import as_user, sh, stand_up, start, start_slurmctld, stop, until


def main():
    stand_up(["user1"], "g1")
    sh(as_user("user1", "salloc --no-shell --gres=shard:1 -c1 --mem=10"))
    stop("slurmctld")
    stop("slurmd")
    start_slurmctld("-R")
    start("slurmd", "-N", "g1")
    until(lambda: "SlurmdStartTime=None" not in sh("scontrol show node"))
    return sh("sinfo -hN -o '%T %G'; squeue -h -o %T").split()
