"""The cluster-wide keys of slurm.conf, cgroup.conf and slurmdbd.conf."""

from clustergen.host.spec.settings import JWT_KEY
from clustergen.model.firewall import SRUN_PORTS
from clustergen.model.lowering import elastic
from clustergen.model.lowering.draft import Draft, Lowering
from clustergen.slurm.config import Gres, Setting
from clustergen.slurm.times import UNLIMITED, parse_time

SCRIPT_KEYS = {
    "prolog": "Prolog",
    "epilog": "Epilog",
    "task_prolog": "TaskProlog",
    "task_epilog": "TaskEpilog",
}
OUR_HEALTH_CHECK = "/usr/local/sbin/clustergen-health"
OUR_KILL_FAILED = "/usr/local/sbin/clustergen-kill-failed"
OUR_PROLOG = "/usr/local/sbin/clustergen-prolog"
OUR_MAIL_PROGRAM = "/usr/local/sbin/clustergen-mail"
_WITH_FALSE_KILL_FAILURES = ("24.05", "24.11")  # see host/agents/kill_failures.py
_LONGEST_WINDOW = 30 * 24 * 60  # minutes; the most that backfill accepts


def _pid_file(work: Lowering, daemon: str) -> str:
    """From 23.11 the units start these daemons as the slurm user, who cannot write in /run."""
    return f"/run/{daemon}/{daemon}.pid" if work.config.release >= "23.11" else f"/run/{daemon}.pid"


def add_slurm_conf(work: Lowering) -> None:
    cluster = work.cluster
    draft = Draft(work, "slurm.conf", work.config.settings)
    draft.field("ClusterName", cluster.name, "name")
    for host in cluster.controllers.names:
        address = f"({work.addresses[host]})" if host in work.addresses else ""
        name = work.hostnames.get(host, host)
        draft.field("SlurmctldHost", name + address, "controllers", repeat=True)
    draft.extend("SlurmctldParameters", ["enable_configless"] if cluster.slurm.configless else [])
    draft.default("SlurmUser", "slurm")
    draft.default("AuthType", "auth/munge")
    if cluster.slurm.auth == "slurm":
        draft.field("AuthType", "auth/slurm", "slurm", "auth")
        draft.field("CredType", "cred/slurm", "slurm", "auth")
    _add_jwt(work, draft)
    draft.default("StateSaveLocation", "/var/lib/slurm/slurmctld")
    draft.field("StateSaveLocation", cluster.slurm.state_dir, "slurm", "state_dir")
    draft.default("SlurmdSpoolDir", "/var/lib/slurm/slurmd")
    draft.default("SlurmctldPidFile", _pid_file(work, "slurmctld"))
    draft.default("SlurmdPidFile", "/run/slurmd.pid")
    draft.default("SlurmctldLogFile", "/var/log/slurm/slurmctld.log")
    draft.default("SlurmdLogFile", "/var/log/slurm/slurmd.log")
    draft.default("ReturnToService", 1)
    draft.derive("SrunPortRange", SRUN_PORTS if cluster.firewall.is_on else None)
    _add_jobs(work, draft)
    _add_scheduling(work, draft)
    _add_priority(work, draft)
    _add_accounting(work, draft)
    elastic.add_power_saving(work, draft)
    if cluster.dynamic_nodes:
        draft.field("MaxNodeCount", cluster.dynamic_nodes.max_nodes, "dynamic_nodes", "max_nodes")
    if cluster.files.health_check:
        draft.field("HealthCheckProgram", "/etc/slurm/health_check", "files", "health_check")
    if cluster.files.health_check or cluster.slurm.health_mode != "off":
        draft.derive("HealthCheckInterval", 120)
    if cluster.slurm.health_mode == "drain" and work.config.release in _WITH_FALSE_KILL_FAILURES:
        draft.default("UnkillableStepProgram", OUR_KILL_FAILED)
    draft.overlay(cluster.slurm.conf, "slurm", "conf")
    _add_health_check(work)
    if cluster.health.stray_processes:
        _add_prolog(work, draft)


def _add_jwt(work: Lowering, draft: Draft) -> None:
    if work.cluster.rest_api_host:
        draft.extend("AuthAltTypes", ["auth/jwt"], "rest_api")
        draft.extend("AuthAltParameters", [f"jwt_key={JWT_KEY}"], "rest_api")


def _add_prolog(work: Lowering, draft: Draft) -> None:
    """Ours runs the site's, as only late releases take several."""
    settings = work.config.settings
    work.config.own_prologs = [s.value for s in settings.all("Prolog") if s.value != OUR_PROLOG]
    settings.remove("Prolog")
    settings.put(Setting("Prolog", OUR_PROLOG))
    # The job that finds a stray process is not at fault, and starts on another node.
    draft.extend("SchedulerParameters", ["nohold_on_prolog_fail"])


def _add_health_check(work: Lowering) -> None:
    """Slurm runs one program, so ours runs the site's."""
    settings, slurm = work.config.settings, work.cluster.slurm
    own = settings.get("HealthCheckProgram")
    removed = not own and work.passes("HealthCheckProgram")
    if slurm.health_mode != "off" and not removed and (not own or own.value.startswith("/")):
        work.config.own_health_check = own.value if own and own.value != OUR_HEALTH_CHECK else None
        settings.put(Setting("HealthCheckProgram", OUR_HEALTH_CHECK))


def _resources(work: Lowering) -> list[Gres]:
    declared = [gres for line in work.sound_lines.values() for gres in line.gres]
    return declared + elastic.dynamic_resources(work)


def _add_jobs(work: Lowering, draft: Draft) -> None:
    cluster = work.cluster
    draft.default("ProctrackType", "proctrack/cgroup")
    draft.default("TaskPlugin", "task/cgroup,task/affinity")
    draft.default("JobAcctGatherType", "jobacct_gather/cgroup" if cluster.database_host else None)
    draft.default("PropagateResourceLimitsExcept", "MEMLOCK")
    # From this release, scontrol shows everyone the command line of each job, with any token in it.
    draft.default("PrivateData", "jobs" if work.config.release >= "25.11" else None)
    # Contain gives an allocation a step on each of its nodes from the start, which these need.
    if cluster.node_login_needs_job or cluster.monitoring.sampler or cluster.private_tmp_dir:
        draft.extend("PrologFlags", ["Alloc", "Contain"])
    if cluster.private_tmp_dir and work.config.release >= "25.11":
        draft.field("NamespaceType", "namespace/tmpfs", "private_tmp")
    elif cluster.private_tmp_dir:
        draft.field("JobContainerType", "job_container/tmpfs", "private_tmp")
    draft.field("MpiDefault", "pmix" if cluster.mpi else None, "mpi")
    if mail := cluster.notices.mail:
        draft.field("MailProg", OUR_MAIL_PROGRAM, "notices", "mail")
        draft.field("MailDomain", mail.domain, "notices", "mail", "domain")
    for field, key in SCRIPT_KEYS.items():
        if getattr(cluster.files, field):
            draft.field(key, f"/etc/slurm/{field}", "files", field)
    if cluster.files.job_submit or cluster.slurm.require_gpu_type or work.config.gpu_defaults:
        draft.extend("JobSubmitPlugins", ["lua"])
    names = dict.fromkeys(gres.name for gres in _resources(work))
    draft.extend("GresTypes", sorted(names, key=lambda name: name != "gpu"))
    licenses = [f"{name}:{count}" for name, count in cluster.licenses.items()]
    draft.extend("Licenses", licenses, "licenses")


def _add_scheduling(work: Lowering, draft: Draft) -> None:
    cluster = work.cluster
    draft.default("SelectType", "select/cons_tres")
    draft.default("SelectTypeParameters", "CR_Core_Memory")
    draft.default("SchedulerType", "sched/backfill")
    if work.production:
        limits = [parse_time(p.text("MaxTime", "-1")) or 0 for p in work.config.partitions]
        minutes = [_LONGEST_WINDOW if limit == UNLIMITED else -(-limit // 60) for limit in limits]
        window = min(max([1440, *minutes]), _LONGEST_WINDOW)
        # A longer window is planned in coarser steps, to cost the same.
        options = ["bf_continue", f"bf_window={window}", f"bf_resolution={window // 24}"]
        draft.extend("SchedulerParameters", options)
        draft.extend("ReconfigFlags", ["KeepPartState"])
    draft.default("EnforcePartLimits", "ALL")
    by_tier = any(partition.preempt for partition in cluster.partitions.values())
    if by_tier or any(qos.preempts for qos in cluster.qos.values()):
        kind, field = ("partition_prio", "partitions") if by_tier else ("qos", "qos")
        draft.field("PreemptType", f"preempt/{kind}", field)
        draft.derive("PreemptMode", "REQUEUE")
    if cluster.topology.switches:
        draft.field("TopologyPlugin", "topology/tree", "topology", "switches")
    elif cluster.topology.blocks:
        draft.field("TopologyPlugin", "topology/block", "topology", "blocks")
    elif cluster.topology.rings:
        draft.field("TopologyPlugin", "topology/ring", "topology", "rings")


def _add_priority(work: Lowering, draft: Draft) -> None:
    cluster, priority = work.cluster, work.cluster.priority
    draft.default("PriorityType", "priority/multifactor")
    ranked_partitions = any(partition.priority for partition in cluster.partitions.values())
    for key, field, default in (
        ("PriorityWeightFairshare", "fairshare", 10000 if cluster.accounts else None),
        ("PriorityWeightAge", "age", 1000 if cluster.accounting.enabled else None),
        ("PriorityWeightJobSize", "job_size", None),
        ("PriorityWeightPartition", "partition", 1000 if ranked_partitions else None),
        (
            "PriorityWeightQOS",
            "qos",
            1000 if any(q.priority for q in cluster.qos.values()) else None,
        ),
        ("PriorityFavorSmall", "favor_small", None),
        ("PriorityDecayHalfLife", "half_life", None),
        ("PriorityMaxAge", "max_age", None),
    ):
        draft.default(key, default)
        draft.field(key, getattr(priority, field), "priority", field)
    if work.production and cluster.accounting.enabled:
        draft.extend("PriorityFlags", ["MAX_TRES"])


def _add_accounting(work: Lowering, draft: Draft) -> None:
    cluster, host = work.cluster, work.cluster.database_host
    if not host:
        return
    draft.derive("AccountingStorageType", "accounting_storage/slurmdbd")
    address = work.addresses.get(host) or work.hostnames.get(host, host)
    draft.derive("AccountingStorageHost", address)
    if work.production:  # an imported site may know the host by a second name
        draft.field(
            "AccountingStorageHost", cluster.accounting.host and address, "accounting", "host"
        )
    ports = (
        value for key, value in cluster.slurm.slurmdbd_conf.items() if key.lower() == "dbdport"
    )
    port = next(ports, None)
    draft.derive("AccountingStoragePort", port.lstrip("0") if isinstance(port, str) else None)
    if work.production:
        _add_tracking(work, draft)
    if cluster.has_budgets:  # without it, Slurm kills the jobs of an account that reaches its limit
        draft.extend("AccountingStorageEnforce", ["safe"])


def _add_tracking(work: Lowering, draft: Draft) -> None:
    cluster, entries = work.cluster, _resources(work)
    tracked = [f"gres/{gres.name}" for gres in entries]
    tracked += [f"gres/gpu:{gres.type}" for gres in entries if gres.name == "gpu" and gres.type]
    tracked += [f"license/{name}" for name in cluster.licenses]
    draft.extend("AccountingStorageTRES", tracked)
    draft.default(
        "AccountingStorageEnforce", "associations,limits,qos" if cluster.accounts else None
    )


def add_cgroup_conf(work: Lowering) -> None:
    draft = Draft(work, "cgroup.conf", work.config.cgroup, "slurm")
    for resource in ("Cores", "Devices", "RAMSpace", "SwapSpace"):
        draft.default(f"Constrain{resource}", True)
    draft.overlay(work.cluster.slurm.cgroup_conf, "cgroup_conf")


def add_slurmdbd_conf(work: Lowering) -> None:
    cluster, host = work.cluster, work.cluster.database_host
    if not host or not cluster.accounting.managed:
        return
    database = cluster.accounting.database
    draft = Draft(work, "slurmdbd.conf", work.config.dbd)
    draft.derive("DbdHost", work.hostnames.get(host, host))
    draft.default("SlurmUser", work.config.settings.text("SlurmUser", "root"))
    draft.default("AuthType", work.config.settings.text("AuthType", "auth/munge"))
    if cluster.slurm.auth == "slurm":
        draft.field("AuthType", "auth/slurm", "slurm", "auth")
    _add_jwt(work, draft)
    draft.default("PidFile", _pid_file(work, "slurmdbd"))
    draft.default("LogFile", "/var/log/slurm/slurmdbd.log")
    # Otherwise sacct shows everyone the command line of every job, with any token in it.
    draft.default("PrivateData", "jobs")
    users = (user for account in cluster.accounts.values() for user in account.users)
    if work.production or any(user != user.lower() for user in users):  # or slurmdbd folds them
        draft.extend("Parameters", ["PreserveCaseUser"])
    draft.derive("StorageType", "accounting_storage/mysql")
    draft.default("StorageHost", "localhost")
    draft.default("StorageLoc", "slurm_acct_db")
    draft.default("StorageUser", "slurm" if database.host else work.config.dbd.text("SlurmUser"))
    for key, field in (
        ("StorageHost", "host"),
        ("StoragePort", "port"),
        ("StorageLoc", "name"),
        ("StorageUser", "user"),
    ):
        draft.field(key, getattr(database, field), "accounting", "database", field)
    draft.overlay(cluster.slurm.slurmdbd_conf, "slurm", "slurmdbd_conf")
