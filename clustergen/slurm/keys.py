"""The keys of Slurm's files and the words that they take, by release.

keys.tsv comes from the parser tables of each release's last patch level; words.tsv from its
plugin folders and slurm.conf(5). For 26.11, both come from its pre-release notes and source.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

RELEASES = ("22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05", "26.11")


def nearest_known(release: str) -> str:
    """A release that is newer than all of these gets the rules of the newest."""
    return min(release, RELEASES[-1])


class Key(NamedTuple):
    name: str
    type: str
    statuses: tuple[str, ...]

    def status(self, release: str) -> str:
        """ok; defunct (logged and ignored); fatal; or "-" (unknown, which is fatal too)."""
        return self.statuses[RELEASES.index(nearest_known(release))]

    @property
    def releases(self) -> list[str]:
        return [release for release in RELEASES if self.status(release) == "ok"]

    def repeats(self, release: str) -> bool:
        return self.type == "record" or (self.type == "string(repeatable)" and release >= "24.05")


class Word(NamedTuple):
    name: str
    first: str
    last: str

    def is_in(self, release: str) -> bool:
        return self.first <= nearest_known(release) <= self.last


def _rows(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(name).read_text(encoding="ascii").splitlines()
    return [line.split("\t") for line in lines[1:]]


@cache
def keys() -> dict[str, dict[str, Key]]:
    """By kind (a file, "node" or "partition"), then by lower-cased name."""
    table: dict[str, dict[str, Key]] = {}
    for kind, name, *statuses, type_ in _rows("keys.tsv"):
        table.setdefault(kind, {})[name.lower()] = Key(name, type_, tuple(statuses))
    return table


def find(kind: str, name: str) -> Key | None:
    return keys()[kind].get(name.lower())


_DEBUG_LEVELS = (
    "quiet fatal error info verbose debug debug2 debug3 debug4 debug5 0 1 2 3 4 5 6 7 8 9"
)
_LOCAL_WORDS = {
    ("partition", "State"): "UP DOWN DRAIN INACTIVE",
    ("partition", "OverSubscribe"): "NO YES FORCE EXCLUSIVE",
    ("partition", "Shared"): "NO YES FORCE EXCLUSIVE",
    ("partition", "PreemptMode"): "OFF CANCEL REQUEUE SUSPEND GANG",
    ("partition", "CpuBind"): "none socket ldom core thread off verbose",
    ("partition", "SelectTypeParameters"): "CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory",
    ("node", "State"): "UNKNOWN IDLE DOWN DRAIN DRAINED FAIL FAILING FUTURE CLOUD EXTERNAL",
    ("node", "CpuBind"): "none socket ldom core thread off verbose",
    ("cgroup.conf", "CgroupPlugin"): "autodetect cgroup/v1 cgroup/v2 disabled",
    ("gres.conf", "AutoDetect"): "off nvml rsmi oneapi nrt nvidia full amd tpu",
    ("gres.conf", "Flags"): "CountOnly nvidia_gpu_env amd_gpu_env intel_gpu_env opencl_env "
    "no_gpu_env one_sharing all_sharing explicit env_uuid",
    ("slurmdbd.conf", "StorageType"): "accounting_storage/mysql",
    ("slurmdbd.conf", "DebugLevel"): _DEBUG_LEVELS,
    ("slurmdbd.conf", "DebugLevelSyslog"): _DEBUG_LEVELS,
    **{
        ("slurm.conf", f"{daemon}{log}Debug"): _DEBUG_LEVELS
        for daemon in ("Slurmctld", "Slurmd")
        for log in ("", "Syslog")
    },
}
_ARRIVED = {"disabled": "24.05", "nvidia": "24.11", "nrt": "23.11", "full": "26.05"}
_ARRIVED |= {"explicit": "23.02", "env_uuid": "26.05", "EXTERNAL": "25.05"}
_ARRIVED |= {"amd": "26.11", "tpu": "26.11"}


@cache
def _words() -> dict[tuple[str, str], dict[str, Word]]:
    table: dict[tuple[str, str], dict[str, Word]] = {}
    for key, name, first, last in _rows("words.tsv"):
        table.setdefault(("slurm.conf", key), {})[name.lower()] = Word(name, first, last)
    for where, names in _LOCAL_WORDS.items():
        table[where] = {
            name.lower(): Word(name, _ARRIVED.get(name, RELEASES[0]), RELEASES[-1])
            for name in names.split()
        }
    for key in ("AuthType", "AuthAltTypes", "DebugFlags", "HashPlugin", "TLSType"):
        table["slurmdbd.conf", key] = table["slurm.conf", key]
    table["slurm.conf", "AcctGatherInfinibandType"] = table[
        "slurm.conf", "AcctGatherInterconnectType"
    ]
    table["slurm.conf", "PropagateResourceLimitsExcept"] = table[
        "slurm.conf", "PropagateResourceLimits"
    ]
    return table


def words(kind: str, key: str) -> dict[str, Word]:
    """What a key's value may list, by lower-cased name; empty where it is free text."""
    return _words().get((kind, key), {})


def find_word(kind: str, key: str, item: str) -> Word | None:
    """The word in one item of a list. Plugins may leave out their kind: lua, for job_submit/lua."""
    known = words(kind, key)
    name = item.partition("=")[0].partition(":")[0].lower().lstrip("+-")
    plugin_kind = next(iter(known), "").rpartition("/")[0]
    return known.get(name) or known.get(f"{plugin_kind}/{name}")


# Slurm searches these lists for the options that it knows and ignores the rest in silence.
OPEN_LISTS = frozenset({
    "CommunicationParameters", "DependencyParameters", "JobAcctGatherParams", "LaunchParameters",
    "PreemptParameters", "SchedulerParameters", "ScronParameters", "SlurmctldParameters",
    "SlurmdParameters", "TopologyParam", "PrivateData", "AccountingStoreFlags", "Flags",
    "PriorityFlags", "ReconfigFlags",
})  # fmt: skip

# Read by Slurm's time syntax, in which a bare number is minutes.
TIME_KEYS = frozenset({
    "MaxTime", "DefaultTime", "PriorityDecayHalfLife", "PriorityMaxAge", "PriorityCalcPeriod",
    "PreemptExemptTime", "MaxQueryTimeRange",
})  # fmt: skip

# Plain MiB: a suffix such as G is fatal.
MEMORY_KEYS = frozenset({
    "RealMemory", "MemSpecLimit", "TmpDisk", "DefMemPerCPU", "DefMemPerGPU", "DefMemPerNode",
    "MaxMemPerCPU", "MaxMemPerNode", "MinRAMSpace",
})  # fmt: skip

# Run by the daemons, which have no working directory or PATH to rely on.
PATH_KEYS = frozenset({
    "StateSaveLocation", "SlurmdSpoolDir", "SlurmctldLogFile", "SlurmdLogFile", "SlurmctldPidFile",
    "SlurmdPidFile", "HealthCheckProgram", "PrologSlurmctld", "EpilogSlurmctld", "LogFile",
    "PidFile", "ResumeProgram", "SuspendProgram", "UnkillableStepProgram", "MailProg",
})  # fmt: skip

SECRET_KEYS = frozenset({"storagepass", "jobcomppass"})

# Two spellings of one setting, by kind: the old, then the one that we write.
ALIASES = {
    "node": {"Procs": "CPUs", "Feature": "Features"},
    "partition": {"Shared": "OverSubscribe"},
    "slurm.conf": {"CryptoType": "CredType", "SbcastParameters": "BcastParameters"},
}

REPLACEMENTS = {
    "accountingstorejobcomment": "use AccountingStoreFlags=job_comment",
    "sallocdefaultcommand": "use LaunchParameters=use_interactive_step",
    "fastschedule": "remove it; for the old value 2, use SlurmdParameters=config_overrides",
    "keepalivetime": "use CommunicationParameters=keepalivetime=SECONDS",
    "sbcastparameters": "rename it to BcastParameters",
    "blocklevels": "use BlockSizes",
    "taskaffinity": "remove it, and list task/affinity in TaskPlugin",
    "alloweddevicesfile": "remove it; gres.conf lists the devices to confine",
    "cgroupautomount": "remove it; the system mounts the cgroups",
    "corespecplugin": "remove it; CoreSpecCount works without a plugin",
    "jobcredentialprivatekey": "remove it; munge signs job credentials",
    "jobcredentialpubliccertificate": "remove it; munge signs job credentials",
    "maxsubmitjobs": "it is a limit of an account or QOS (submitted, under per_user); "
    "the cluster-wide key is MaxJobCount",
    "maxjobs": "it is a limit of an account or QOS (jobs, under per_user); "
    "the cluster-wide key is MaxJobCount",
    "select/cons_res": "use select/cons_tres",
    "cr_no_dist_topo_block": "rename it to CR_NO_DIST_TOPO",
    "noaddrcache": "remove it",
    "cloud_reg_addrs": "remove it",
    "preempt_reorder_count": "use PreemptParameters=reorder_count",
    "preempt_strict_order": "use PreemptParameters=strict_order",
    "preempt_youngest_first": "use PreemptParameters=youngest_first",
    "preempt_send_user_signal": "use PreemptParameters=send_user_signal",
}

# Still parsed, but Slurm logs a complaint or never reads them: since when, and the cure.
DEPRECATED = {
    "keepalivetime": ("22.05", REPLACEMENTS["keepalivetime"]),
    "sbcastparameters": ("22.05", REPLACEMENTS["sbcastparameters"]),
    "launchtype": ("23.02", "remove it"),
    "routeplugin": ("23.11", "remove it; for route/topology, use TopologyParam=RouteTree"),
    "jobcontainertype": ("25.11", "use NamespaceType"),
    "exclusiveuser": ("26.05", "use Exclusive=USER"),
    "exclusivetopo": ("26.05", "use Exclusive=TOPO"),
    "memorylimitenforcement": ("22.05", "remove it"),
    "memorylimitthreshold": ("22.05", "remove it"),
    "allowedkmemspace": ("23.02", "remove it"),
    "constrainkmemspace": ("23.02", "remove it"),
    "maxkmempercent": ("23.02", "remove it"),
    "minkmemspace": ("23.02", "remove it"),
}
