"""What a change of each field of the model costs. A test fails for a field that has no cost.

A field that goes into Slurm's files costs what its keys cost in that release. The others cost the
same in every release. A service's own field costs what an update of its role does.
"""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from clustergen.rendering.roles.table import ROLES
from clustergen.steps import Action

SLURMS_KEYS = "Slurm's keys"  # see slurm_costs.toml
NOTHING = "nothing"  # no host ever sees it

# A field that holds a section states what adding or removing the whole section costs.
_BY_SECTION: dict[str, dict[str, str]] = {
    "Cluster": {
        NOTHING: "format ssh rates",
        SLURMS_KEYS: "name slurm controllers gpu_types nodes exceptions node_sets partitions "
        "priority topology topologies dynamic_nodes power_saving licenses files health firewall "
        "rest_api mpi private_tmp",
        Action.ACCOUNTS: "qos accounts",
        Action.WRITE: "addresses hostnames packages backup users node_login modules "
        "reservations offboarding repair",
        Action.INSTALL: "login accounting containers",
        Action.RESTART: "home time monitoring notices",
        Action.REBOOT: "driver",
    },
    "Slurm": {
        NOTHING: "tolerate",
        SLURMS_KEYS: "defaults state_dir auth require_gpu_type conf cgroup_conf slurmdbd_conf",
        # The preflight refuses a UID that a host contradicts.
        Action.WRITE: "health_check uid munge_uid",
        Action.RESTART: "configless full_failover",
        Action.DRAIN: "version",
    },
    "Accounting": {
        Action.INSTALL: "enabled host managed",
        Action.RESTART: "database",
        Action.ACCOUNTS: "set_by_hand",
    },
    "Database": {
        SLURMS_KEYS: "host port name user",
        Action.RESTART: "password_file password_env buffer_pool listen",
    },
    "Ssh": {NOTHING: "local user port key jump sudo host_keys known_hosts config fanout gateways"},
    "Files": {SLURMS_KEYS: "prolog epilog task_prolog task_epilog health_check job_submit"},
    "GpuType": {SLURMS_KEYS: "type billing vendor", Action.WRITE: "product memory"},
    "NodeGroup": {
        SLURMS_KEYS: "hosts sockets cores_per_socket threads_per_core cpus memory real_memory gpus "
        "links autodetect reserved_cores_per_gpu gres features weight conf gres_conf",
        Action.WRITE: "power_limit infiniband roce gpudirect mounts free_disk floors",
        Action.INSTALL: "nvswitch managed",
        Action.REBOOT: "driver",
    },
    "Ports": {Action.WRITE: "ports rate adapters"},
    "Health": {SLURMS_KEYS: "stray_processes", Action.WRITE: "drain_for report_only deep"},
    "Deep": {Action.WRITE: "schedule tests programs tolerance dcgm_level burn_time mpi partition"},
    "GpuSet": {SLURMS_KEYS: "type count minors socket mig shards mps"},
    "OtherGres": {SLURMS_KEYS: "count type files"},
    "HostException": {
        SLURMS_KEYS: "real_memory down dead_gpus",
        Action.WRITE: "reason until waive",
    },
    "DeadGpu": {SLURMS_KEYS: "pci minor"},
    "NodeSet": {SLURMS_KEYS: "nodes feature"},
    "Partition": {
        SLURMS_KEYS: "nodes default max_time default_time max_nodes max_cpus_per_node cpus_per_gpu "
        "memory_per_cpu memory_per_gpu allow_accounts allow_groups allow_qos qos billing priority "
        "tier preempt grace_time topology suspend_time conf",
    },
    "Repair": {Action.WRITE: "enabled attempts at_once deadline"},
    "Rates": {NOTHING: "currency gpu_hour partitions"},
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
    "Account": {
        Action.ACCOUNTS: "parent shares description users groups qos total per_user per_job "
        "budget coordinators conf"
    },
    "Member": {Action.ACCOUNTS: "shares default limits qos until conf"},
    "Grant": {Action.ACCOUNTS: "until"},
    "Budget": {Action.ACCOUNTS: "gpu_hours period from until"},
    "Qos": {
        Action.ACCOUNTS: "priority usage_factor preempts preempt total per_account per_user "
        "per_job conf"
    },
    "Limits": {Action.ACCOUNTS: "gpus cpus memory nodes jobs submitted"},
    "JobLimits": {Action.ACCOUNTS: "gpus cpus memory nodes time"},
    "Driver": {NOTHING: "batch", Action.INSTALL: "cuda", Action.REBOOT: "version modules"},
    "Packages": {Action.WRITE: "folder repositories", Action.DRAIN: "slurm"},
    "Repository": {Action.WRITE: "url suite components key"},
    "Firewall": {SLURMS_KEYS: "enabled networks"},
    "Backup": {Action.WRITE: "enabled dir every keep copy_to encrypt_to second_copy second_host"},
    "Offboarding": {Action.WRITE: "users hosts"},
    "RestApi": {SLURMS_KEYS: "enabled", Action.RESTART: "host listen port"},
    "Containers": {NOTHING: "image", Action.INSTALL: "podman apptainer", Action.WRITE: "pyxis"},
    "PrivateTmp": {SLURMS_KEYS: "enabled", Action.DRAIN: "dir"},
    "Reservation": {Action.WRITE: "start end duration repeat nodes users accounts maintenance"},
    "User": {Action.WRITE: "uid ssh_keys"},
    "NodeLogin": {Action.WRITE: "needs_job admins admin_groups"},
    "Home": {Action.RESTART: "server path export"},
    "Time": {Action.RESTART: "chrony servers"},
    "Module": {Action.WRITE: "root env description"},
    "Monitoring": {
        Action.RESTART: "sampler interval idle_after summary_in_output prometheus node_exporter "
        "textfile_dir dcgm_port prometheus_listen scrapers",
        NOTHING: "grafana_dashboard",
    },
    "Notices": {Action.RESTART: "webhook_file webhook_env webhook_proxy allow_http"},
}
STATED_COSTS = {
    (section, field): cost
    for section, costs in _BY_SECTION.items()
    for cost, fields in costs.items()
    for field in fields.split()
}


def cost_of(section: str, path: str) -> str | None:
    """`path` leads to a field of that section, as in directory.url."""
    services = (spec for spec in ROLES.values() if f"{path}.".startswith(f"{spec.field}."))
    of_service = next((Action.RESTART if s.restarts else Action.WRITE for s in services), None)
    return STATED_COSTS.get((section, path.rpartition(".")[2]), of_service)


def _changed(old: object, new: object, path: str, cost: str) -> Iterator[tuple[str, str]]:
    if isinstance(old, BaseModel) and isinstance(new, BaseModel):
        for field, about in type(new).model_fields.items():
            below = f"{path}.{about.alias or field}"
            own = cost_of(type(new).__name__, below[1:]) or Action.DRAIN
            yield from _changed(getattr(old, field), getattr(new, field), below, own)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _changed(old.get(key), new.get(key), f"{path}.{key}", cost)
    elif isinstance(old, Path) and isinstance(new, Path):  # the models may be in two folders
        yield from _changed(old.name, new.name, path, cost)
    elif old != new:
        yield path[1:], cost


def changed_fields(old: BaseModel, new: BaseModel) -> list[tuple[str, str]]:
    """The path of each field that differs, such as backup.every, with its cost."""
    return list(_changed(old, new, "", Action.DRAIN))
