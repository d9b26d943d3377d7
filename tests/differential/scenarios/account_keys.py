"""Sets every key that `conf:` takes, reads the database back, and takes the keys away again."""

from small_cluster import converge, sh, stand_up

from clustergen.host import wire
from clustergen.host.slurm import account_reading


def main():
    stand_up(["user1", "user2"])
    seen = {"again": converge(), "read": wire.dumps(account_reading.read("test"))}
    seen["dump"] = sh("sacctmgr dump test file=/tmp/dump >/dev/null 2>&1; cat /tmp/dump")
    converge("plain.json", remove_former=True)
    seen["again"] += converge("plain.json", remove_former=True)
    seen["left"] = wire.dumps(account_reading.read("test"))
    seen["changed"] = converge()
    seen["again"] += converge()
    return seen
