"""Valid models, drawn by Hypothesis, that between them use every field."""

import random

import yaml
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from clustergen import hostlist
from clustergen.lab import directory

USERS = ("user1", "user2", "user3")
SCRIPTS = {
    **dict.fromkeys(
        ("prolog", "epilog", "task_prolog", "task_epilog", "health_check"), "#!/bin/sh\n"
    ),
    "job_submit": "function slurm_job_submit() return slurm.SUCCESS end\n"
    "function slurm_job_modify() return slurm.SUCCESS end\n",
}
SECONDS = {"90m": 5400, "12h": 43200, "24:00:00": 86400, "2d": 172800, "7-00:00:00": 604800}
_MIG = ({"1g.10gb": 7}, {"3g.40gb": 2}, {"4g.40gb": 1, "2g.20gb": 1, "1g.10gb": 1})


class Draws:
    def __init__(self, draw, release):
        self.draw, self.release = draw, release

    def one(self, *choices):
        return self.draw(st.sampled_from(choices))

    def number(self, low, high):
        return self.draw(st.integers(low, high))

    def maybe(self, one_in=2):
        return self.one(*[False] * (one_in - 1), True)

    def some(self, **fields):
        return {key: value for key, value in fields.items() if value is not None and self.maybe()}

    def subset(self, items):
        return [item for item in items if self.maybe()] or list(items)[:1]


def _hosts(d, prefix):
    first, width, count = d.one(1, 8, 98), d.one(1, 2, 3), d.number(1, 4)
    return [f"{prefix}{n:0{width}d}" for n in range(first, first + count)]


def _gpus(d, sockets):
    """Sets of GPUs, and whether they are plain enough to have a dead one."""
    kind = d.one("none", "untyped", "plain", "placed", "mixed", "shards", "mps", "mig")
    count = d.one(1, 2, 3, 4, 8)
    return {
        "none": [],
        "untyped": [{"count": count}],
        "plain": [{"type": d.one("v100", "big", "label"), "count": count}],
        "placed": [
            {"type": "h100", "minors": [2, 3], "socket": 0},
            {"type": "h100", "minors": [0, 1], "socket": sockets - 1},
        ],
        "mixed": [{"type": "t4", "count": count}, {"type": "l40s", "count": 1}],
        "shards": [{"type": "l4", "count": count, "shards": d.number(2, 8)}],
        "mps": [{"type": "a40", "count": count, "mps": 100}],
        "mig": [{"type": "big", "mig": d.one(*_MIG)}, {"type": "big", "count": 1}],
    }[kind], kind


def _group(d, hosts):
    sockets, cores, threads = d.one(1, 2, 4), d.one(8, 12, 32), d.one(1, 2)
    gpus, kind = _gpus(d, sockets)
    group = {"hosts": hostlist.fold(hosts), "gpus": gpus}
    if kind == "none" and d.maybe():
        group["cpus"] = sockets * cores
    else:
        group |= {"sockets": sockets, "cores_per_socket": cores, "threads_per_core": threads}
    group[d.one("memory", "real_memory")] = d.one("256G", "1T", "187.5 GiB")
    placed = kind == "placed"
    group |= d.some(
        links=[[-1, 4, 0, 0], [4, -1, 0, 0], [0, 0, -1, 4], [0, 0, 4, -1]] if placed else None,
        reserved_cores_per_gpu=1 if placed and d.release >= "24.05" else None,
        nvswitch=bool(gpus) or None,
        autodetect=kind == "mixed" or None,
        gres=d.one(
            {"scratch": "2T"},
            {"fpga": {"type": "u250", "count": 2, "files": ["/dev/f0", "/dev/f1"]}},
        ),
        features=d.subset(["ib", "nvme", "x86_64"]),
        weight=d.number(1, 500),
        managed=False,
        gres_conf=[{"Name": "gpu", "File": f"/dev/dri/card[1-{gpus[0]['count']}]"}]
        if kind == "untyped"
        else None,
        conf={"tmpdisk": "100G", "MemSpecLimit": 2048},
    )
    if "gres_conf" in group:
        group.pop("gres", None)
    return group, kind


def _limits(d, types, for_job=False):
    own = (
        {"time": d.one(*SECONDS)}
        if for_job
        else {"jobs": d.number(1, 50), "submitted": d.number(50, 99)}
    )
    typed = {"any": 8, d.one(*types): 2} if types else None
    gpus = None if types is None else d.one(4, typed or 2)
    return d.some(
        gpus=gpus, cpus=d.number(1, 999), memory=d.one("1T", "1500M"), nodes=d.number(1, 9), **own
    )


def _accounting(d, types, by_qos):
    scopes = lambda *names: d.some(**{n: _limits(d, types, n == "per_job") for n in names})  # noqa: E731
    qos = {
        name: d.some(priority=d.number(0, 1000), usage_factor=d.one(0, 0.5, 2))
        | scopes("total", "per_account", "per_user", "per_job")
        for name in ("low", "high")
    }
    if by_qos:
        qos["high"]["preempts"], qos["low"]["preempt"] = ["low"], d.one("requeue", "cancel")
    accounts = {}
    for name in ("a", "b.2", "c-3", "d_4")[: d.number(1, 4)]:
        member = lambda: d.some(shares=d.one(0, 5, "parent"), limits=_limits(d, types))  # noqa: E731
        accounts[name] = scopes("total", "per_user", "per_job") | d.some(
            parent=d.one(*accounts) if accounts else None,
            shares=d.one(1, 40, 1000, "parent"),
            description=d.one("Vision & Robotics", "it's #1, $(really)", "Équipe: a=b"),
            users={user: member() for user in d.subset(USERS)},
            groups=["students"],
            qos=d.one(["low"], ["high", "low"], ["normal", "high"]),
        )
    for user in USERS:
        if homes := [a for a in accounts.values() if user in a.get("users", ())]:
            homes[-1]["users"][user]["default"] = True
    return {"qos": qos, "accounts": accounts}


def _partition(d, groups, model):
    names, accounted = d.subset(groups), "accounts" in model
    chosen = [s for name in names for s in model["nodes"][name]["gpus"]]
    billed = {s["type"]: 20 for s in chosen if s.get("type") in ("h100", "t4")}
    partition = {"nodes": d.one(names, [model["nodes"][name]["hosts"] for name in names])}
    return partition | d.some(
        max_time=d.one("2d", "7-00:00:00"),
        default_time=d.one("90m", "12h", "24:00:00"),
        max_nodes=d.number(1, 8),
        max_cpus_per_node=d.number(4, 8),
        cpus_per_gpu=d.number(1, 4),
        memory_per_cpu=d.one("1G", "512M"),
        memory_per_gpu="16G",
        allow_groups=["students"],
        allow_accounts=["a"] if accounted else None,
        allow_qos=["low", "normal"] if accounted else None,
        qos="low" if accounted else None,
        billing=d.some(cpu=0.5, memory_per_gib=0.25, gpus=billed) if accounted else None,
        priority=d.number(1, 900),
        grace_time="90m",
        conf={"OverTimeLimit": "010", "lln": True},
    )


def _services(d, model):
    slurm = model["slurm"]
    slurm |= d.some(
        defaults="production",
        configless=True,
        health_check=d.one("drain", "report", "off"),
        tolerate=["default-over-limit"],
        uid=64030,
        munge_uid=990,
        conf={"MaxArraySize": d.number(1, 9999), "schedulerparameters": "bf_max_job_test=77"},
        cgroup_conf={"AllowedRAMSpace": 98},
    )
    if d.maybe(3):
        model["controllers"], slurm["state_dir"] = "head,head2", "/srv/state"
    model |= d.some(
        format=1,
        login="login[1-2]",
        licenses={"matlab": d.number(1, 50)},
        files=d.some(**{name: name for name in SCRIPTS}),
        ssh=d.some(
            user="admin",
            port=2222,
            key="id",
            jump="me@gate:22",
            sudo=True,
            host_keys="accept-new",
            known_hosts="kh",
            config="cfg",
            fanout=32,
            gateways="login1",
        ),
    )
    if "accounts" not in model:
        model["accounting"] = {"enabled": False}
        return
    remote = {"host": "sql", "port": 3307, "user": "acct"}
    database = d.one(
        {}, remote | {"password_env": "DB_PASS"}, remote | {"password_file": "/run/db-pass"}
    )
    model["accounting"] = d.some(
        host="db",
        managed=d.one(True, False),
        database=database | d.some(name="acct", buffer_pool="8G"),
    )
    slurm |= d.some(slurmdbd_conf={"PurgeJobAfter": "12month"})
    weights = {name: d.number(100, 99999) for name in ("fairshare", "age", "partition", "qos")}
    model["priority"] = d.some(**weights, half_life=d.one(*SECONDS), max_age=d.one(*SECONDS))
    model["priority"] |= {"job_size": 500, "favor_small": d.maybe()} if d.maybe() else {}


def _places(d, model, hosts, kinds):
    groups, everyone = list(hosts), [host for names in hosts.values() for host in names]
    if d.maybe():
        model["addresses"] = {
            host: f"192.0.2.{200 - n}" for n, host in enumerate(["head", *everyone])
        }
    model |= d.some(hostnames={everyone[0]: "vm-17"})
    dead = {"plain": "0000:86:00.0", "placed": {"pci": "3b:00.0", "minor": 3}}.get(kinds[groups[0]])
    several = sum(s.get("count", 2) for s in model["nodes"][groups[0]]["gpus"]) > 1
    exception = {"reason": d.one("DIMM 3", "ticket #7, it's \\ slow")} | d.some(
        until="2999-01-31",
        real_memory="100G",
        down=True,
        waive=["pcie-narrow"],
        dead_gpus=[dead] if dead and several else None,
    )
    model |= d.some(exceptions={everyone[0]: exception})
    tree = {f"s{n}": {"nodes": group} for n, group in enumerate(groups)}
    shapes = [{"switches": tree | {"top": {"switches": ",".join(tree)}}}]
    shapes += [{"blocks": {f"b_{g}": g for g in groups}, "block_sizes": [1]}] * (
        d.release >= "24.05"
    )
    shapes += [{"rings": {f"r_{g}": g for g in groups}}] * (d.release >= "26.05")
    if d.release >= "26.05" and d.maybe(3):
        torus = {"toruses": {"cube": {"x": 1, "y": 1, "z": 1, "nodes": everyone[0]}}}
        model["topologies"] = {f"t{n}": shape for n, shape in enumerate([*shapes, torus, {}])}
        model["topologies"]["t1"]["default"] = True
        model["partitions"]["main"]["topology"] = "t0"
    else:
        model |= d.some(topology=d.one(*shapes))


def _elastic(d, model, hosts):
    if d.maybe(4):
        model["power_saving"] = {
            "suspend_time": "30m",
            **dict.fromkeys(
                ("suspend_program", "resume_program", "resume_fail_program"), "/bin/true"
            ),
            "suspend_timeout": "2m",
            "resume_timeout": "10m",
            "suspend_rate": 7,
            "resume_rate": 9,
            "exclude_nodes": hosts["group0"][0],
            "exclude_partitions": "main",
        }
        model["partitions"]["main"]["suspend_time"] = "2h"
        if d.release >= "26.05":
            action = {"program": "/bin/true off", "location": "slurmd"}
            model["power_saving"] |= {"actions": {"off": action}, "suspend_program": "off"}
    if d.maybe(4):
        line = {"NodeName": "burst[1-4]", "Name": "gpu", "File": "/dev/nvidia0"}
        model["dynamic_nodes"] = {
            "max_nodes": 500,
            "gpus": "l4",
            "autodetect": True,
            "gres_conf": [line],
        }


class SeededDraws(Draws):
    """Many times quicker than Hypothesis, and it repeats no small model."""

    def one(self, *choices):
        return self.draw.choice(choices)

    def number(self, low, high):
        return self.draw.randint(low, high)


@st.composite
def models(draw, release):
    return _model(Draws(draw, release))


def seeded_models(release, count):
    return [_model(SeededDraws(random.Random(number), release)) for number in range(count)]


def _model(d):
    release = d.release
    prefixes = ("gpu", "rack1-n", "N_", "c")[: d.number(1, 4)]
    hosts = {f"group{n}": _hosts(d, prefix) for n, prefix in enumerate(prefixes)}
    drawn = {name: _group(d, names) for name, names in hosts.items()}
    model = {
        "name": d.one("lab", "ml-cluster", "c_1"),
        "slurm": {"version": release},
        "controllers": "head",
        "gpu_types": {
            "big": {"product": "A100", "memory": "80G", "type": "a100", "billing": 12.5},
            "label": {},
        },
        "nodes": {name: group for name, (group, _) in drawn.items()},
    }
    sets = [s for group in model["nodes"].values() for s in group["gpus"]]
    types = sorted({s["type"] for s in sets if s.get("type") in ("h100", "t4", "v100")})
    preemption = d.one(None, "tier", "qos")
    if not d.maybe(5):
        model |= _accounting(d, types if sets else None, preemption == "qos")
        model["slurm"] |= {"require_gpu_type": True} if types else {}
    names = ("main", "Long", "p-3")[: d.number(1, 3)]
    model["partitions"] = {name: _partition(d, list(hosts), model) for name in names}
    model["partitions"]["main"]["default"] = True
    if preemption == "tier" and len(names) > 1:
        model["partitions"]["main"]["tier"] = 10
        model["partitions"]["Long"]["preempt"] = d.one("requeue", "cancel")
    if d.maybe(3):
        model["node_sets"] = {"fast": {"feature": "ib"}, "first": {"nodes": "group0"}}
    _services(d, model)
    _places(d, model, hosts, {name: kind for name, (_, kind) in drawn.items()})
    _elastic(d, model, hosts)
    return model


def examples(strategy, count):
    """The same ones on every run. Hypothesis repeats small ones, so each tenth is taken."""
    drawn = {}

    @seed(2026)
    @settings(
        max_examples=count * 10,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(example):
        drawn[repr(example)] = example

    collect()
    return list(drawn.values())[:: len(drawn) // count][:count]


# Every field that is not Slurm's own, but for ssh.local, which takes a site of one host.
BESIDE_SLURM = """
driver: {version: 550, modules: proprietary, cuda: "12.4", batch: 2}
packages:
  slurm: schedmd
  repositories: {own: {url: "http://mirror.example/s", suite: stable, components: main, key: key.asc}}
backup: {enabled: true, dir: /srv/backups, every: 6h, keep: 3}
users: {u1: {uid: 3001, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE}}
node_login: {needs_job: true, admins: u1, admin_groups: ops}
home: {server: nas, path: /srv/my-homes, export: /tank/homes}
time: {chrony: true, servers: ntp.example}
modules: {cuda/12.1: {root: /opt/cuda, env: {CUDA_HOME: /opt/cuda}, description: CUDA}}
monitoring:
  {sampler: true, interval: 5s, idle_after: 1h, summary_in_output: true, prometheus: head,
   node_exporter: true, textfile_dir: /srv/metrics, dcgm_port: 9400}
notices:
  mail: {relay: smtp.example, port: 587, sender: slurm@example.org, domain: example.org}
  webhook_file: /run/webhook
health: {deep: {schedule: "03:00"}}
rates: {currency: EUR, gpu_hour: {any: 1.1}, partitions: {main: 0.5}}
firewall: {enabled: true, networks: 10.1.0.0/16}
"""
FITNESS = """
health:
  drain_for: all
  report_only: [port-slow]
  stray_processes: true
  deep: {schedule: Sun 03:00, tests: nccl, programs: {nccl: /opt/n}, tolerance: 5, dcgm_level: 1,
         burn_time: 5m, mpi: pmi2, partition: fit}
gpu_types: {radeon: {product: W7900, vendor: amd}}
nodes:
  fit:
    {hosts: fit1, cpus: 4, memory: 8G, gpus: {a100: 1}, power_limit: 300, gpudirect: true,
     infiniband: {ports: 2, rate: 200, adapters: [mlx5_0, mlx5_1]}, roce: {ports: 1},
     mounts: /scratch, free_disk: {/tmp: 1G}, floors: {burn: 9000}}
  amd: {hosts: amd1, cpus: 4, memory: 8G, gpus: {radeon: 2}}
partitions: {fit: {nodes: [fit, amd]}}
"""
KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDMEZ\n-----END PGP PUBLIC KEY BLOCK-----\n"

RECIPIENT = "age1" + "q" * 58
SERVICES = f"""
login: l1
directory:
  {{url: [ldaps://a.example, "ldap://b.example:3389"], base: "dc=example,dc=org", ldap_schema: ad,
   id_mapping: false,
   bind_dn: "cn=slurm,dc=example,dc=org", password_env: LDAP_PASSWORD}}
login_limits: {{cpus: 2, memory: 8G}}
rest_api: {{enabled: true, host: l1, listen: "::1", port: 6821}}
containers: {{podman: true, apptainer: true, pyxis: /opt/spank_pyxis.so, image: /data/a.sif}}
mpi: true
private_tmp: {{enabled: true, dir: /local/jobs}}
mounts: {{/my-data: "nas:/tank", /fast: {{source: "10.0.0.1@o2ib:/fs", type: lustre, options: flock}}}}
reservations:
  power: {{maintenance: true, start: 2027-01-31 08:00, duration: 4h, repeat: weekly}}
  course: {{start: 2027-02-01, end: 2027-02-05 18:00, nodes: ALL, users: u1}}
monitoring:
  prometheus: head
  grafana_dashboard: true
  alerts: {{enabled: true, mail_to: admins@example.org, webhook_env: ALERTS}}
notices: {{mail: {{relay: smtp.example, sender: s@example.org, user: slurm, password_env: SMTP}}}}
backup: {{copy_to: "backup@vault:/srv", encrypt_to: {RECIPIENT}}}
"""
THE_OTHER_WAYS = """
slurm: {auth: slurm, full_failover: false}
qos: {high: {conf: {Flags: NoReserve}}}
accounts:
  a:
    {budget: {gpu_hours: 10, period: year}, coordinators: u1, conf: {MaxJobs: 3},
     users: {u1: {qos: {high: {until: 2099-01-01}}, until: 2099-02-01, conf: {MaxJobs: 2}}}}
  b: {budget: {gpu_hours: 10, from: 2027-01-01, until: 2099-01-01}}
idle_jobs:
  {warn_after: 1h, cancel_after: 2h, dry_run: true, max_grace: 1h, exempt_users: u1,
   exempt_accounts: a, exempt_qos: high, exempt_partitions: main}
repair: {enabled: true, attempts: 2, at_once: 1, deadline: 45m}
accounting: {set_by_hand: AdminLevel, database: {listen: 0.0.0.0}}
backup: {second_copy: true, second_host: g2}
offboarding: {users: false, hosts: false}
directory: {password_file: /run/ldap, login: everyone}
notices: {mail: {password_file: /run/smtp}, allow_http: true}
monitoring:
  {alerts: {webhook_file: /run/alerts, allow_http: true}, prometheus_listen: 0.0.0.0, scrapers: any}
reservations: {course: {accounts: a}}
packages: {folder: built}
"""


def services(folder):
    """Every service beside Slurm, as a change to a model in this folder."""
    change = yaml.safe_load(SERVICES)
    change["directory"]["ca_file"] = directory.section(folder)["ca_file"]
    return change
