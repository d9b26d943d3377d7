"""What a change of each field of the model costs. A test fails for a field that is not here.

A field that goes into Slurm's files costs what its keys cost in that release. The others cost the
same in every release.
"""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from clustergen.planning.plan import ACCOUNTS, DRAIN, INSTALL, REBOOT, RESTART, WRITE

SLURMS_KEYS = "Slurm's keys"  # see slurm_costs.toml
NOTHING = "nothing"  # no host ever sees it

# A field that holds a section states what adding or removing the whole section costs.
_BY_SECTION: dict[str, dict[str, str]] = {
    "Cluster": {
        NOTHING: "format ssh",
        SLURMS_KEYS: "name slurm controllers gpu_types nodes exceptions node_sets partitions "
        "priority topology topologies dynamic_nodes power_saving licenses files health firewall "
        "rest_api mpi private_tmp",
        ACCOUNTS: "qos accounts",
        WRITE: "addresses hostnames packages backup users node_login modules login_limits mounts "
        "reservations offboarding",
        INSTALL: "login accounting containers",
        RESTART: "home time monitoring notices directory",
        REBOOT: "driver",
    },
    "Slurm": {
        NOTHING: "tolerate",
        SLURMS_KEYS: "defaults state_dir auth require_gpu_type conf cgroup_conf slurmdbd_conf",
        WRITE: "health_check uid munge_uid",  # preflight refuses a UID that a host contradicts
        RESTART: "configless full_failover",
        DRAIN: "version",
    },
    "Accounting": {INSTALL: "enabled host managed", RESTART: "database", ACCOUNTS: "set_by_hand"},
    "Database": {
        SLURMS_KEYS: "host port name user",
        RESTART: "password_file password_env buffer_pool listen",
    },
    "Ssh": {NOTHING: "local user port key jump sudo host_keys known_hosts config fanout gateways"},
    "Files": {SLURMS_KEYS: "prolog epilog task_prolog task_epilog health_check job_submit"},
    "GpuType": {SLURMS_KEYS: "type billing vendor", WRITE: "product memory"},
    "NodeGroup": {
        SLURMS_KEYS: "hosts sockets cores_per_socket threads_per_core cpus memory real_memory gpus "
        "links autodetect reserved_cores_per_gpu gres features weight conf gres_conf",
        WRITE: "power_limit infiniband roce gpudirect mounts free_disk floors",
        INSTALL: "nvswitch managed",
        REBOOT: "driver",
    },
    "Ports": {WRITE: "ports rate adapters"},
    "Health": {SLURMS_KEYS: "stray_processes", WRITE: "drain_for report_only deep"},
    "Deep": {WRITE: "schedule tests programs tolerance dcgm_level burn_time mpi partition"},
    "GpuSet": {SLURMS_KEYS: "type count minors socket mig shards mps"},
    "OtherGres": {SLURMS_KEYS: "count type files"},
    "HostException": {SLURMS_KEYS: "real_memory down dead_gpus", WRITE: "reason until waive"},
    "DeadGpu": {SLURMS_KEYS: "pci minor"},
    "NodeSet": {SLURMS_KEYS: "nodes feature"},
    "Partition": {
        SLURMS_KEYS: "nodes default max_time default_time max_nodes max_cpus_per_node cpus_per_gpu "
        "memory_per_cpu memory_per_gpu allow_accounts allow_groups allow_qos qos billing priority "
        "tier preempt grace_time topology suspend_time conf",
    },
    "Billing": {SLURMS_KEYS: "cpu memory_per_gib gpus"},
    "Priority": {SLURMS_KEYS: "fairshare age job_size partition qos favor_small half_life max_age"},
    "Topology": {SLURMS_KEYS: "switches blocks block_sizes rings"},
    "NamedTopology": {SLURMS_KEYS: "switches blocks block_sizes rings toruses default"},
    "Torus": {SLURMS_KEYS: "x y z nodes"},
    "DynamicNodes": {SLURMS_KEYS: "max_nodes gpus autodetect gres_conf"},
    "PowerSaving": {
        SLURMS_KEYS: "suspend_time suspend_program resume_program resume_fail_program "
        "suspend_timeout resume_timeout suspend_rate resume_rate exclude_nodes exclude_partitions "
        "actions",
    },
    "PowerAction": {SLURMS_KEYS: "program location"},
    "Switch": {SLURMS_KEYS: "nodes switches"},
    "Account": {ACCOUNTS: "parent shares description users groups qos total per_user per_job"},
    "Member": {ACCOUNTS: "shares default limits"},
    "Qos": {ACCOUNTS: "priority usage_factor preempts preempt total per_account per_user per_job"},
    "Limits": {ACCOUNTS: "gpus cpus memory nodes jobs submitted"},
    "JobLimits": {ACCOUNTS: "gpus cpus memory nodes time"},
    "Driver": {NOTHING: "batch", INSTALL: "cuda", REBOOT: "version modules"},
    "Packages": {WRITE: "folder repositories", DRAIN: "slurm"},
    "Repository": {WRITE: "url suite components key"},
    "Firewall": {SLURMS_KEYS: "enabled networks"},
    "Backup": {WRITE: "enabled dir every keep copy_to encrypt_to second_copy second_host"},
    "Offboarding": {WRITE: "users hosts"},
    "Directory": {
        RESTART: "url base ca_file bind_dn password_file password_env ldap_schema id_mapping login"
    },
    "RestApi": {SLURMS_KEYS: "enabled", RESTART: "host listen port"},
    "LoginLimits": {WRITE: "cpus memory"},
    "Containers": {NOTHING: "image", INSTALL: "podman apptainer", WRITE: "pyxis"},
    "PrivateTmp": {SLURMS_KEYS: "enabled", DRAIN: "dir"},
    "Mount": {WRITE: "source type options"},
    "Reservation": {WRITE: "start end duration repeat nodes users accounts maintenance"},
    "Alerts": {RESTART: "enabled mail_to webhook_file webhook_env allow_http"},
    "User": {WRITE: "uid ssh_keys"},
    "NodeLogin": {WRITE: "needs_job admins admin_groups"},
    "Home": {RESTART: "server path export"},
    "Time": {RESTART: "chrony servers"},
    "Module": {WRITE: "root env description"},
    "Monitoring": {
        RESTART: "sampler interval idle_after summary_in_output prometheus node_exporter "
        "textfile_dir dcgm_port alerts prometheus_listen scrapers",
        NOTHING: "grafana_dashboard",
    },
    "Notices": {WRITE: "mail", RESTART: "webhook_file webhook_env webhook_proxy allow_http"},
    "Mail": {
        WRITE: "relay port sender domain verify_certificate ca_file user password_file password_env"
    },
}
STATED_COSTS = {
    (section, field): cost
    for section, costs in _BY_SECTION.items()
    for cost, fields in costs.items()
    for field in fields.split()
}


def _changed(old: object, new: object, path: str, cost: str) -> Iterator[tuple[str, str]]:
    if isinstance(old, BaseModel) and isinstance(new, BaseModel):
        for field in type(new).model_fields:
            own = STATED_COSTS.get((type(new).__name__, field), DRAIN)  # the most costly
            yield from _changed(getattr(old, field), getattr(new, field), f"{path}.{field}", own)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _changed(old.get(key), new.get(key), f"{path}.{key}", cost)
    elif isinstance(old, Path) and isinstance(new, Path):  # the models may be in two folders
        yield from _changed(old.name, new.name, path, cost)
    elif old != new:
        yield path[1:], cost


def changed_fields(old: BaseModel, new: BaseModel) -> list[tuple[str, str]]:
    """The path of each field that differs, such as backup.every, with its cost."""
    return list(_changed(old, new, "", DRAIN))
