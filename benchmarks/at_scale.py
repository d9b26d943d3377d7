"""250 and 1,000 hosts. Each figure is one run, as a run takes up to minutes."""

import itertools

from benchmarks.in_the_lab import CLUSH, PING, clush, ping
from benchmarks.many_hosts import many_hosts
from benchmarks.timing import CLUSTERGEN, row, with_children

_TIMEOUT = 10  # seconds that ssh waits for a host's first word
_MINUTES = itertools.count(100)


def _commands(lab):
    def run(command, *options):
        return with_children(*CLUSTERGEN, command, lab.folder, *options)

    costs = {"`validate`": run("validate"), "`status`": run("status")}
    assert lab.clustergen("plan").json["steps"] == []
    costs["`apply` with no change"] = run("apply", "--yes")
    lab.change({"partitions": {"main": {"max_time": f"{next(_MINUTES)}m"}}})
    costs["`apply` of a new slurm.conf"] = run("apply", "--yes")
    return costs


def _against_the_baselines(lab, folder):
    started = clush(folder, lab.hosts)().seconds
    costs = _commands(lab)
    ping(folder)()  # opens its connections
    pinged = ping(folder)().seconds
    baselines = [(CLUSH, started, 1.5)] * 2 + [(PING, pinged, 0.5), (PING, pinged, 3)]
    for (what, cost), baseline in zip(costs.items(), baselines, strict=True):
        row(f"{what}, 250 hosts", cost.seconds, *baseline)
    return costs


def _with_hung_hosts(lab, usual):
    """The last to be asked are among them, so that no other work hides their timeout."""
    with lab.hung([lab.hosts[5], lab.hosts[100], *lab.hosts[-3:]]):
        slower = with_children(*CLUSTERGEN, "apply", lab.folder, "--yes", status=1)
    row(
        "that `apply` with no change, 5 hosts hung",
        slower.seconds,
        "none hung, plus one timeout",
        usual + _TIMEOUT,
        1,
    )


def hosts(folder):
    with many_hosts(folder / "250", 250) as lab:
        costs = _against_the_baselines(lab, folder / "250")
        _with_hung_hosts(lab, costs["`apply` with no change"].seconds)


def thousand(folder):
    with many_hosts(folder / "250", 250) as lab:
        smaller = _commands(lab)
    with many_hosts(folder / "1000", 1000) as lab:
        larger = _commands(lab)
    for what, cost in larger.items():
        row(f"{what}, 1,000 hosts", cost.seconds, "250 hosts", smaller[what].seconds, 4)
    most = max(cost.megabytes for cost in larger.values())
    row(
        "the most memory of those four, with their `ssh` processes", most, "the limit", 500, 1, "MB"
    )
