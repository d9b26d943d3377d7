"""Each case is named for the mistake that it catches."""

import functools
import json
import operator

import pytest
import yaml

from clustergen import check
from tests.support.sites import INVENTORIES, SITES, TUTORIAL, write_model


def node(fields):
    return f"nodes: {{gpu: {{{fields}}}}}"


def partition(fields):
    return f"partitions: {{main: {{{fields}}}}}"


def conf(keys, release="24.11"):
    return f'slurm: {{version: "{release}", conf: {{{keys}}}}}'


USERS = "accounts: {a: {users: [u]}}\n"
CPU = "cpus: 4, memory: 8G"

# The change, the code, the text on the line that it names, and words of its message or fix.
ERRORS = {
    "open modules on volta": (
        node("gpus: {v100: 4}, driver: {modules: open}"),
        "driver-choice",
        "driver",
        "modules: proprietary",
    ),
    "a branch that has dropped volta": (
        node("gpus: {v100: 4}, driver: 595"),
        "driver-choice",
        "driver",
        "580 or earlier",
    ),
    "a version from before blackwell": (
        node("gpus: {b200: 4}, driver: 535.247.01"),
        "driver-choice",
        "driver",
        "570 or later",
    ),
    "toolkit without a driver": ("driver: {cuda: '12.4'}", "driver-choice", "driver", "version"),
    "driver named by a word": ("driver: latest", "bad-value", "latest", "550.163.01"),
    "two users with one uid": (
        "users: {u1: {uid: 3000}, u2: {uid: 3000}}",
        "uid-conflict",
        "u2",
        "u1",
    ),
    "private key as a public one": (
        "users: {u1: {uid: 3000, ssh_keys: '-----BEGIN OPENSSH PRIVATE KEY-----'}}",
        "bad-value",
        "ssh_keys",
        ".pub",
    ),
    "password in a repository's url": (
        "packages: {repositories: {own: {url: 'https://me:word@mirror.example/'}}}",
        "bad-value",
        "url",
        "without a password",
    ),
    "home over a system folder": ("home: {server: head, path: /usr}", "bad-value", "/usr", "own"),
    "sampler without accounting": (
        "{accounting: false, monitoring: {sampler: true}}",
        "needs-other-field",
        "sampler",
        "accounting",
    ),
    "admins with open logins": (
        "node_login: {needs_job: false, admins: u1}",
        "needs-other-field",
        "node_login",
        "needs_job",
    ),
    "prometheus on no host": ("monitoring: {prometheus: haed}", "unknown-host", "haed", "head"),
    "backup that never comes": ("backup: {every: unlimited}", "bad-value", "every", "between"),
    "no ssh for several hosts": ("ssh: {local: true}", "bad-value", "local", "one host"),
    "misspelt field": (node("socket: 2"), "unknown-field", "socket: 2", "sockets"),
    "slurm key outside conf": (
        partition("OverSubscribe: FORCE"),
        "unknown-field",
        "OverSub",
        "under conf",
    ),
    "no name": ("name: DROP", "missing-field", "slurm:", "name is missing"),
    "upper-case cluster": ("name: Lab", "bad-value", "Lab", "write lab"),
    "upper-case account": ("accounts: {Vision: {}}", "bad-value", "Vision", "write vision"),
    "later format": ("format: 2", "unknown-format", "format", "later clustergen"),
    "unsupported release": ('slurm: {version: "21.08"}', "unknown-release", "21.08", "22.05"),
    "duration without unit": (partition("max_time: 7"), "missing-unit", "max_time", "7d"),
    "minutes and seconds": (partition("max_time: '24:00'"), "missing-unit", "max_time", "24h"),
    "size without unit": (node("memory: 512"), "missing-unit", "memory", "512G"),
    "undefined node": (partition("nodes: 'g[1-3]'"), "unknown-node", "g[1-3]", "g3"),
    "misspelt group": (partition("nodes: gpus"), "unknown-node", "gpus", "the group gpu"),
    "node in two groups": (
        f"nodes: {{more: {{hosts: g2, {CPU}}}}}",
        "duplicate-node",
        "hosts: g2",
        "g2",
    ),
    "group named as a host": (
        f"nodes: {{g1: {{hosts: c1, {CPU}}}}}",
        "name-clash",
        "g1:",
        "rename",
    ),
    "group named ALL": (
        f"nodes: {{ALL: {{hosts: c1, {CPU}}}}}",
        "reserved-name",
        "ALL",
        "every node",
    ),
    "partition named default": (
        "partitions: {default: {nodes: gpu}}",
        "reserved-name",
        "default:",
        "rename",
    ),
    "two default partitions": (
        "partitions: {b: {nodes: gpu, default: yes}}",
        "two-default-partitions",
        "default",
        "keep one",
    ),
    "no partition": ("partitions: DROP", "no-partitions", "name", "add one"),
    "descending range": (node("hosts: 'g[4-1]'"), "bad-hostlist", "4-1", "downwards"),
    "default time over limit": (
        partition("max_time: 1h, default_time: 2h"),
        "default-over-limit",
        "default_time",
        "limit",
    ),
    "default memory over node": (
        partition("memory_per_gpu: 1T"),
        "default-over-limit",
        "memory_per",
        "never runs",
    ),
    "nominal memory offered": (
        node("real_memory: 64G"),
        "memory-without-margin",
        "real_memory",
        "Low RealMemory",
    ),
    "no memory": (node("memory: DROP"), "missing-memory", "gpu:", "1 MiB"),
    "cpus against layout": (node("cpus: 20"), "cpu-layout", "cpus: 20", "16 cores"),
    "two spellings of sockets": (
        node("conf: {SocketsPerBoard: 2}"),
        "cpu-layout",
        "PerBoard",
        "keep one",
    ),
    "conf against a field": (node("conf: {Sockets: 4}"), "conf-clash", "Sockets", "sockets"),
    "conf starts a line": (conf("NodeName: x"), "conf-clash", "NodeName", "under nodes"),
    "unknown gpu": (node("gpus: {a1000: 1}"), "unknown-gpu-type", "a1000", "a100"),
    "numeric gpu type": (
        "gpu_types: {'3090': {}}\n" + node("gpus: {'3090': 1}"),
        "gres-type-numeric",
        "gpus",
        "rtx3090",
    ),
    "typed and untyped": (node("gpus: [{type: t4}, {count: 1}]"), "gres-type-mixed", "", "type"),
    "minor twice": (
        node("gpus: [{type: t4, minors: [0]}, {type: l4, minors: [0]}]"),
        "gres-file-repeated",
        "l4",
        "nvidia0",
    ),
    "socket past the last": (node("gpus: [{type: t4, socket: 2}]"), "gpu-socket", "t4", "from 0"),
    "lopsided links": (
        node("gpus: {t4: 2}, links: [[-1, 2], [1, -1]]"),
        "gres-links",
        "links",
        "disagree",
    ),
    "shards with mps": (
        node("gpus: {t4: {shards: 2, mps: 100}}"),
        "gpu-sharing",
        "gpus",
        "keep one",
    ),
    "mig on a card without": (
        node("gpus: {t4: {mig: {1g.5gb: 1}}}"),
        "mig-layout",
        "mig",
        "no MIG",
    ),
    "mig past the card": (
        node("gpus: {a100: {mig: {3g.40gb: 2, 1g.10gb: 1}}}"),
        "mig-layout",
        "mig",
        "cannot hold",
    ),
    "mig of another card": (
        node("gpus: {h100: {mig: {1g.5gb: 1}}}"),
        "mig-layout",
        "mig",
        "1g.10gb",
    ),
    "65 gpus": (node("gpus: {t4: 40, l4: 25}"), "too-large", "gpus", "64"),
    "which gpu is dead": (
        node("gpus: {t4: 1, l4: 1}") + "\nexceptions: {g1: {reason: x, dead_gpus: '3b:00.0'}}",
        "dead-gpu",
        "dead_gpus",
        "minor",
    ),
    "exception for no node": ("exceptions: {g9: {reason: x}}", "unknown-node", "g9", "g9"),
    "exception without reason": ("exceptions: {g1: {down: true}}", "missing-field", "g1", "reason"),
    "waiver of no code": (
        "exceptions: {g1: {reason: x, waive: pcie-narow}}",
        "bad-value",
        "waive",
        "pcie-narrow",
    ),
    "account limit in slurm.conf": (
        conf("MaxSubmitJobs: 5000"),
        "unknown-key",
        "MaxSubmit",
        "MaxJobCount",
    ),
    "misspelt key": (conf("MaxArraySise: 5"), "unknown-key", "Sise", "MaxArraySize"),
    "key of another file": (
        "slurm: {slurmdbd_conf: {SlurmctldPidFile: /x}}",
        "unknown-key",
        "PidFile",
        "slurm.conf",
    ),
    "removed key": (
        "slurm: {cgroup_conf: {ConstrainKmemSpace: no}}",
        "removed-key",
        "Kmem",
        "23.02",
    ),
    "key of a later release": (conf("HealthCheckTimeout: 5"), "key-too-new", "Timeout", "26.05"),
    "removed plugin": (
        conf("SelectType: select/cons_res"),
        "option-not-in-release",
        "cons_res",
        "cons_tres",
    ),
    "misspelt task plugin": (
        conf("TaskPlugin: task/cgrup"),
        "unknown-option",
        "cgrup",
        "task/cgroup",
    ),
    "misspelt proctrack": (
        conf("ProctrackType: proctrack/cgroups"),
        "unknown-option",
        "cgroups",
        "proctrack/cgroup",
    ),
    "misspelt scheduler option": (
        conf("SchedulerParameters: bf_contine"),
        "unknown-option",
        "contine",
        "bf_continue",
    ),
    "empty value": (conf("MailProg: ''"), "bad-value", "MailProg", "empty"),
    "word for a number": (conf("MaxJobCount: many"), "bad-value", "many", "number"),
    "key in two cases": (
        conf("AccountingStorageTRES: gres/gpu, accountingstoragetres: gres/gpu"),
        "repeated-key",
        "accountings",
        "twice",
    ),
    "password in the model": (
        "slurm: {slurmdbd_conf: {StoragePass: 'left#right'}}",
        "secret-in-model",
        "StoragePass",
        "password_file",
    ),
    "remote database without password": (
        "accounting: {database: {host: sql}}",
        "database-password",
        "database",
        "password_file",
    ),
    "local database as another user": (
        "accounting: {database: {user: acct}}",
        "database-password",
        "database",
        "password_file",
    ),
    "billing of an untracked tres": (
        partition("conf: {TRESBillingWeights: GRES/fpga=2}"),
        "untracked-tres",
        "TRESB",
        "fpga",
    ),
    "accounts without accounting": (
        USERS + "accounting: false",
        "needs-accounting",
        "accounts",
        "slurmdbd",
    ),
    "undefined qos": (USERS + partition("qos: high"), "unknown-qos", "high", "under qos"),
    "undefined allowed account": (
        USERS + partition("allow_accounts: [b]"),
        "unknown-account",
        "allow_acc",
        '"b"',
    ),
    "undefined parent": ("accounts: {a: {parent: b}}", "unknown-account", "parent", '"b"'),
    "account loop": (
        "accounts: {a: {parent: b}, b: {parent: a}}",
        "account-loop",
        "parent",
        "remove",
    ),
    "no default account": (
        "accounts: {a: {users: [u]}, b: {users: [u]}}",
        "default-account",
        "- u",
        "default: true",
    ),
    "limit that is only stored": (
        "qos: {q: {per_user: {cpus: 1}}}",
        "limits-not-enforced",
        "per_user",
        "Enforce",
    ),
    "typed limit bypassed": (
        USERS + "qos: {q: {per_user: {gpus: {a100: 2}}}}",
        "typed-limit-bypassed",
        "a100: 2",
        "require_gpu_type",
    ),
    "limit on an absent type": (
        USERS + "qos: {q: {total: {gpus: {h100: 2}}}}",
        "unknown-gpu-type",
        "h100",
        "not tracked",
    ),
    "qos preempt each other": (
        USERS + "qos: {p: {preempts: q}, q: {preempts: p}}",
        "preemption",
        "preempts",
        "each other",
    ),
    "backup without shared state": (
        "controllers: [head, head2]",
        "needs-shared-state",
        "controllers",
        "state_dir",
    ),
    "too few addresses": (
        "addresses: {'g[1-2]': 192.0.2.1}",
        "address-count",
        "192",
        "one for each",
    ),
    "one address twice": (
        "addresses: {g1: 192.0.2.1, g2: 192.0.2.1}",
        "duplicate-address",
        "addresses",
        "its own",
    ),
    "loopback address": (
        "addresses: {head: 127.0.1.1}",
        "loopback-address",
        "addresses",
        "no peer",
    ),
    "switch names no node": (
        "topology: {switches: {s: {nodes: 'g[1-3]'}}}",
        "unknown-node",
        "g[1-3]",
        "g3",
    ),
    "blocks before 23.11": (
        'slurm: {version: "22.05"}\ntopology: {blocks: {b: gpu}}',
        "key-too-new",
        "b: gpu",
        "23.11",
    ),
    "missing script": ("files: {prolog: nowhere.sh}", "unreadable-file", "prolog", "nowhere.sh"),
}
WARNINGS = {
    "tiny weight": (USERS + "priority: {qos: 1}", "weight-tiny", "qos", "1000"),
    "job size favours large": (
        "priority: {job_size: 500}",
        "job-size-favors-large",
        "job_size",
        "favor_small",
    ),
    "shares without enforcement": (
        USERS + conf("AccountingStorageEnforce: null"),
        "shares-not-enforced",
        "",
        "Enforce",
    ),
    "cpus without layout": (
        node("cpus: 64, sockets: DROP, cores_per_socket: DROP, threads_per_core: DROP"),
        "cpus-without-layout",
        "cpus",
        "one-core",
    ),
    "gpus not confined": (
        "slurm: {cgroup_conf: {ConstrainDevices: no}}",
        "gpus-not-confined",
        "Devices",
        "every GPU",
    ),
    "no default memory": (
        partition("conf: {DefMemPerCPU: null}"),
        "no-memory-default",
        "main",
        "all of",
    ),
    "gpus not billed": (
        USERS + partition("conf: {TRESBillingWeights: null}"),
        "gpus-not-billed",
        "main",
        "GRES/gpu",
    ),
    "one type inside another": (
        node("autodetect: true, gpus: {l4: 1, l40s: 1}"),
        "gres-type-nested",
        "gpus",
        "substring",
    ),
    "half-life in minutes": (
        conf("PriorityDecayHalfLife: 7"),
        "time-in-minutes",
        "HalfLife",
        "7-0",
    ),
    "ignored key": (conf("CoreSpecPlugin: core_spec/none"), "defunct-key", "CoreSpec", "remove"),
    "empty partition": ("partitions: {later: {}}", "empty-partition", "later", "no nodes"),
    "expired exception": (
        "exceptions: {g1: {reason: x, until: 2020-01-01}}",
        "exception-expired",
        "until",
        "2020",
    ),
}


@pytest.mark.parametrize("name", [*ERRORS, *WARNINGS])
def test_a_mistake_gets_its_code_line_and_fix(name, tmp_path):
    change, code, on_line, words = (ERRORS | WARNINGS)[name]
    path = write_model(tmp_path, change)
    findings = check(path)
    finding = next((f for f in findings if f.code == code), None)
    assert finding, findings
    assert finding.severity == ("error" if name in ERRORS else "warning")
    assert on_line in path.read_text().splitlines()[finding.place.line - 1]
    assert words in f"{finding.message} {finding.fix}"
    assert {f.code for f in findings if f.severity == "error"} <= {
        code,
        "gres-cores",
        "option-not-in-release",
    }


@pytest.mark.parametrize("site", SITES)
def test_the_example_sites_have_no_finding(site):
    assert check(INVENTORIES / site) == []


def test_every_problem_comes_in_one_run(tmp_path, cli):
    text = (TUTORIAL / "cluster.yaml").read_text()
    for right, wrong in (
        ("7d ", "7 "),
        ("[a100, v100]", "[a100, gpu[04-05]]"),
        ("MaxArraySize", "MaxArray"),
        ("shares: 60", "share: 60"),
    ):
        text = text.replace(right, wrong)
    (tmp_path / "cluster.yaml").write_text(text)
    outcome = cli("check", tmp_path, "--json", expect=1)
    assert outcome.codes >= {
        "missing-unit",
        "yaml-syntax",
        "unknown-node",
        "unknown-key",
        "unknown-field",
    }
    assert '[a100, "gpu[04-05]"]' in outcome.only("yaml-syntax")["fix"]
    assert all({"file", "line", "message", "fix"} <= finding.keys() for finding in outcome.findings)


def test_a_password_is_never_quoted(tmp_path):
    findings = check(write_model(tmp_path, ERRORS["password in the model"][0]))
    assert findings and "left" not in str(findings)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


@pytest.mark.parametrize("site", ["department", "h100-pair"])
@pytest.mark.parametrize(
    "junk", [None, "", [], [[1]], {"a": {"b": 1}}, "-1", "9" * 30, "ALL", "é\n"]
)
def test_junk_in_any_place_gives_findings_and_no_crash(site, junk, tmp_path):
    data = yaml.load((INVENTORIES / site / "cluster.yaml").read_text(), yaml.CBaseLoader)
    for path in list(paths(data))[1:]:
        parent = functools.reduce(operator.getitem, path[:-1], data)
        sound, parent[path[-1]] = parent[path[-1]], junk
        (tmp_path / "cluster.yaml").unlink(missing_ok=True)  # ext4 syncs a file that is rewritten
        (tmp_path / "cluster.yaml").write_text(json.dumps(data))  # JSON is YAML too
        parent[path[-1]] = sound
        assert all(f.place and f.place.line and f.fix for f in check(tmp_path)), path
