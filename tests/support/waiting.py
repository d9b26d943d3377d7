"""The model for the scenario waiting.py, and what `why` has to say of each of its cases."""

from clustergen.host.slurm.assoc_cache import Limit
from clustergen.reports.places import place_of

MODEL = """
slurm: {conf: {SchedulerParameters: "batch_sched_delay=0,sched_interval=1,bf_interval=2"}}
nodes: {gpu: {hosts: g1}}
partitions: {small: {nodes: gpu, qos: of_small}}
licenses: {tool: 2}
qos:
  each: {per_user: {gpus: 2, cpus: 16}}
  single: {per_user: {jobs: 1}}
  team: {per_account: {memory: 1G}}
  all: {total: {gpus: 1}}
  of_small: {per_user: {cpus: 2}}
accounts:
  open: {qos: [normal, each, single, team, all], users: {user1: {default: true}, user2: {default: true}}}
  top: {total: {gpus: 2}}
  left: {parent: top, users: [user2]}
  right: {parent: top, users: {user1: {limits: {jobs: 1}}}}
  passed: {conf: {MaxJobs: 1}, users: [user1]}
  course: {budget: {gpu_hours: 1.5, period: year}, users: [user1, user2]}
"""
# The code, some words, and the place in the model.
EXPECTED = {
    "held by its user": ("held-by-user", "Its user holds it", None),
    "held by an admin": ("held", "An admin holds it", None),
    "begin time": ("begin-time", "may not begin before 2", None),
    "dependency": ("dependency", "It depends on afterany:", None),
    "failed dependency": ("dependency-failed", "can no longer come true", None),
    "array throttle": ("array-limit", "Its array runs 1 task", None),
    "closed partition": ("partition-closed", "Partition main is DOWN", None),
    "partition's time": ("partition-time", "01:00:00, and partition main allows 00:30:00", None),
    "partition's accounts": ("partition-access", "AllowAccounts=top", None),
    "own reservation": ("reservation-not-begun", "Its reservation r begins", None),
    "another's reservation": ("nodes-reserved", "Reservation r has g1", None),
    "drained node": ("nodes-out", "g1 is out of service: a bad fan.", None),
    "licences": ("licenses", "1 tool licence, and 2 of 2 are in use", "licenses.tool"),
    "GPUs": ("resources-in-use", "It needs 2 a100 GPUs on one node", None),
    "CPUs": ("resources-in-use", "free on one is 2 CPUs", None),
    "memory": ("resources-in-use", "It needs 30 GiB of memory", None),
    "a whole node": ("resources-in-use", "to itself", None),
    "priority": ("priority", "stands behind 1 job", None),
    "a user's GPUs in a QOS": (
        "limit-in-use",
        "2 GPUs for each user (MaxTRESPU), with 2 GPUs in use",
        "qos.each.per_user.gpus",
    ),
    "a user's jobs in a QOS": (
        "limit-in-use",
        "1 running job for each user",
        "qos.single.per_user.jobs",
    ),
    "an account's memory in a QOS": (
        "limit-in-use",
        "1 GiB of memory for each account",
        "qos.team.per_account.memory",
    ),
    "a QOS in all": ("limit-in-use", "QOS all allows 1 GPU in all", "qos.all.total.gpus"),
    "the partition's QOS": (
        "limit-in-use",
        "QOS of_small allows 2 CPUs",
        "qos.of_small.per_user.cpus",
    ),
    "the account above": (
        "limit-in-use",
        "Account top may have 2 GPUs in all",
        "accounts.top.total.gpus",
    ),
    "a member's jobs": (
        "limit-in-use",
        "User user1 in account right may have 1 running job",
        "accounts.right.users.user1.limits.jobs",
    ),
    "a key under conf": ("limit-in-use", "(MaxJobs)", "accounts.passed.conf.MaxJobs"),
    "budget": ("budget", "Account course has 1.5 GPU-hours left", "accounts.course.budget"),
    "too long for ever": ("too-large", "00:20:00 for one job", "Slurm's database alone"),
}
NEVER = {
    "held-by-user",
    "held",
    "dependency-failed",
    "partition-time",
    "partition-access",
    "too-large",
}


def assert_each_is_named_and_starts(answers, site):
    wrong = []
    for name, (code, words, path) in EXPECTED.items():
        answer = answers[name]
        limit = answer["causes"][0]["limit"]
        place = limit and place_of(site, Limit(*(limit[key] for key in Limit._fields)))
        found = (
            [cause["code"] for cause in answer["causes"]],
            answer["never"],
            answer.get("did not start"),
        )
        is_placed = path in place if path and place else path == place
        if found != ([code], code in NEVER, None) or words not in answer["text"] or not is_placed:
            wrong.append(f"{name}: {found} {answer['slurm_reason']} at {place}\n{answer['text']}")
    assert not wrong, "\n".join(wrong)
    assert "User user1 in account right has 1 running job and 1 waiting." in answers["user1"]
    assert "Account top may have 2 GPUs in all (GrpTRES), with 1 GPU in use." in answers["top"]
