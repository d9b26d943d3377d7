"""Real Slurm, of three releases, is the judge of what we render."""

import json
import re
import shlex
from collections import Counter

import pytest
import yaml
from hypothesis import strategies as st

from clustergen import Cluster, check, hostlist, render
from clustergen.model.cluster import paired
from clustergen.model.values import Section
from clustergen.slurm.times import parse_time
from tests.support.judge import courtroom, records, settings
from tests.support.labs import unexpected
from tests.support.models import (
    BESIDE_SLURM,
    FITNESS,
    KEY,
    SCRIPTS,
    THE_OTHER_WAYS,
    examples,
    models,
    services,
)
from tests.support.sites import BASE, merged

# The judge's MariaDB is not tuned, and no node, backup or health check program is there.
OF_THE_JUDGE = (
    r"Database settings not recommended|Unable to establish|not responding|Connection refused"
    r"|_shutdown_bu_thread|Network is unreachable|clustergen-health"
    r"|lack access to \d+ nodes: $"  # the room that is left for dynamic nodes
)
RELEASES = ["24.11", *(pytest.param(other, marks=pytest.mark.slow) for other in ("22.05", "26.05"))]


@pytest.fixture(scope="module", params=RELEASES)
def judge(request, tmp_path_factory):
    with courtroom(request.param, tmp_path_factory) as judge:
        judge.release = request.param
        yield judge


def as_case(cluster):
    files = {name.removeprefix("scripts/"): text for name, text in render(cluster).items()}
    addresses = paired(cluster.addresses)
    fields = "Account,ParentName,User,Share,GrpTRES,GrpJobs,GrpSubmit,MaxWall,DefaultQOS"
    case = {
        "controller": "head",
        "names": cluster.all_hosts + list(paired(cluster.hostnames).values()),
        "absent": cluster.controllers.names[1:],
        "addresses": [addresses["head"]] if "head" in addresses else [],
        "ask": {
            "assoc": f"sacctmgr -nP show assoc format={fields}",
            "qos": "sacctmgr -nP show qos format=Name,Priority,MaxTRESPU,Preempt",
        },
    }
    return {**files, "case.json": json.dumps(case)}


@pytest.fixture(scope="module")
def verdicts(judge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    for name, text in SCRIPTS.items():
        (folder / name).write_text(text)
    drawn = examples(models(judge.release), 50)
    (folder / "key.asc").write_text(KEY)
    # FITNESS adds nodes, which a topology would leave out.
    flat = (model for model in drawn if not {"topology", "topologies"} & set(model))
    one, other = [model for model in flat if "accounts" in model][-2:]
    one |= yaml.safe_load(BESIDE_SLURM)
    other |= merged(other, yaml.safe_load(FITNESS))
    other |= {"notices": {"webhook_env": "HOOK"}, "ssh": {"local": False}}
    one["notices"]["mail"] |= {"verify_certificate": True, "ca_file": "/etc/ssl/site.pem"}
    other["notices"]["webhook_proxy"] = "http://proxy.example:3128"
    other["nodes"]["group0"]["driver"] = "any"
    # A dead GPU needs its minor only among GPUs that differ, which is too rare to leave to chance.
    placed = next(
        model
        for model in drawn
        if any("minors" in gpus for gpus in model["nodes"]["group0"]["gpus"])
    )
    host = Cluster.model_validate(placed, context={"folder": folder}).nodes["group0"].hosts.names[0]
    dead = {"pci": "3b:00.0", "minor": 3}
    placed["exceptions"] = {host: {"reason": "DIMM 3", "dead_gpus": [dead]}}
    clusters = [Cluster.model_validate(data, context={"folder": folder}) for data in drawn]
    assert [f for cluster in clusters for f in check(cluster) if f.severity == "error"] == []
    views = judge({str(n): as_case(cluster) for n, cluster in enumerate(clusters)})
    (folder / "views.json").write_text(json.dumps(views))  # to read after a failure
    return [(cluster, views[str(n)]) for n, cluster in enumerate(clusters)]


def fields_set(value):
    if isinstance(value, Section):
        yield from ((type(value), name) for name in value.model_fields_set)
        value = dict(value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from fields_set(item)


def test_the_models_use_every_field(judge, verdicts, tmp_path):
    # These need their hosts' plugins and keys, so test_full_service.py has Slurm judge them.
    beside = merged(services(tmp_path), yaml.safe_load(THE_OTHER_WAYS))
    clusters = [
        Cluster.model_validate(merged(yaml.safe_load(BASE), beside)),
        *(cluster for cluster, _ in verdicts),
    ]
    used = {field for cluster in clusters for field in fields_set(cluster)}
    sections = Section.__subclasses__()
    sections += [sub for section in sections for sub in section.__subclasses__()]
    unused = {
        name
        for s in sections
        if s.__name__ != "Resources"
        for name in s.model_fields
        if (s, name) not in used
    }
    too_new = {"rings", "toruses", "topologies", "topology", "x", "y", "z", "nodes", "default"}
    too_new |= {"switches", "blocks", "block_sizes", "actions", "program", "location"}
    too_new |= {"reserved_cores_per_gpu"} if judge.release == "22.05" else set()
    assert len(verdicts) == 50
    assert unused == (set() if judge.release == "26.05" else too_new)


def test_slurm_starts_with_no_configuration_error(verdicts):
    assert [views["log"][-600:] for _, views in verdicts if not views["started"]] == []
    # 22.05 counts the room that is left for dynamic nodes as nodes that no switch reaches.
    logs = (
        re.sub(r".*no switch can reach all nodes.*", "", views["log"])
        if cluster.dynamic_nodes
        else views["log"]
        for cluster, views in verdicts
    )
    complaints = unexpected("\n".join(logs), OF_THE_JUDGE)
    assert not complaints, complaints


def declared_gres(cluster, group, dead):
    amounts = Counter()
    for gpus in group.gpus:
        known = cluster.gpu_types.get(gpus.type)
        for name, count in (gpus.mig or {(known and known.type) or gpus.type: 1}).items():
            amounts[f"gpu:{name}" if name else "gpu"] += count * gpus.size
        sharing = {one.type for one in group.gpus if one.shards or one.mps}
        has_all = all(one.type in sharing and not one.mig for one in group.gpus)
        is_typed = (
            has_all
            and gpus.type
            and cluster.controllers.size > 1
            and cluster.slurm.version < "26.05"
        )
        kind = f":{(known and known.type) or gpus.type}" if is_typed else ""
        for name, count in (("shard", gpus.shards), ("mps", gpus.mps)):
            amounts[name + kind] += (count or 0) * gpus.size
    amounts.subtract(list(amounts)[:dead])
    return {f"{name}:{count}" for name, count in amounts.items() if count}


def test_nodes_are_as_declared(verdicts):
    for cluster, views in verdicts:
        shown, addresses = records(views["node"], "NodeName"), paired(cluster.addresses)
        groups = {host: group for group in cluster.nodes.values() for host in group.hosts.names}
        assert shown.keys() == groups.keys()
        for host, group in groups.items():
            node, exception = shown[host], cluster.exceptions.get(host)
            memory = (
                (exception and exception.real_memory)
                or group.real_memory
                or int(group.memory * 0.95)
            )
            cpus = group.cpus or group.sockets * group.cores_per_socket * group.threads_per_core
            assert (int(node["CPUTot"]), int(node["RealMemory"])) == (cpus, memory)
            assert int(node["Sockets"]) == (group.sockets or cpus)
            assert int(node["Weight"]) == (group.weight or 1)
            assert set(node["AvailableFeatures"].split(",")) == set(group.features or ["(null)"])
            assert node["NodeHostName"] == paired(cluster.hostnames).get(host, host)
            assert node["NodeAddr"] == addresses.get(host, node["NodeHostName"])
            gres = set(re.sub(r"\([^)]*\)", "", node["Gres"]).split(",")) - {""}
            others = {entry for entry in gres if entry.split(":")[0] in group.gres}
            assert len(others) == len(group.gres)
            assert gres - others == declared_gres(
                cluster, group, len(exception.dead_gpus) if exception else 0
            )
            assert ("DRAIN" in node["State"]) == bool(exception and exception.down)
            assert (
                "DRAIN" not in node["State"]
                or f"Reason=clustergen: {exception.reason}" in node["text"]
            )


def test_partitions_are_as_declared(verdicts):
    for cluster, views in verdicts:
        shown = records(views["partition"], "PartitionName")
        assert shown.keys() == cluster.partitions.keys()
        for name, partition in cluster.partitions.items():
            record = shown[name]
            hosts = {
                h
                for n in partition.nodes.names
                for h in (cluster.hosts_of(n).names if n in cluster.nodes else [n])
            }
            assert set(hostlist.expand(record["Nodes"])) == hosts
            assert (record["Default"] == "YES") == bool(partition.default)
            assert parse_time(record["MaxTime"]) == (partition.max_time or -1)
            assert parse_time(record["DefaultTime"]) == (partition.default_time or 3600)
            for key, value in {
                "MaxNodes": partition.max_nodes,
                "MaxCPUsPerNode": partition.max_cpus_per_node,
                "DefMemPerCPU": partition.memory_per_cpu and int(partition.memory_per_cpu),
                "AllowGroups": ",".join(partition.allow_groups),
                "AllowQos": ",".join(partition.allow_qos),
                "QoS": partition.qos,
                "PriorityJobFactor": partition.priority,
                "PriorityTier": partition.tier,
                "PreemptMode": partition.preempt and partition.preempt.upper(),
                "Topology": partition.topology,
                "GraceTime": partition.grace_time and int(partition.grace_time),
                "OverTimeLimit": partition.conf and 10,
            }.items():
                assert not value or record[key] == str(value), (key, record)
            assert set(partition.allow_accounts) <= set(record["AllowAccounts"].split(","))
            assert (
                not partition.cpus_per_gpu
                or f"DefCpuPerGPU={partition.cpus_per_gpu}" in record["JobDefaults"]
            )
            assert not partition.memory_per_gpu or "DefMemPerGPU=16384" in record["JobDefaults"]
            for gpu in partition.billing.gpus:
                assert f"GRES/gpu:{gpu}=20" in record["TRESBillingWeights"].split(",")


def test_settings_are_as_declared(verdicts):
    for cluster, views in verdicts:
        shown, priority = (
            {k.lower(): v for k, v in settings(views["config"]).items()},
            cluster.priority,
        )
        assert shown["clustername"] == cluster.name
        for field in ("fairshare", "age", "job_size", "partition", "qos"):
            assert getattr(priority, field) in (
                None,
                int(shown[f"priorityweight{field.replace('_', '')}"]),
            )
        assert priority.half_life in (None, parse_time(shown["prioritydecayhalflife"]))
        assert priority.max_age in (None, parse_time(shown["prioritymaxage"]))
        assert ("enable_configless" in shown["slurmctldparameters"]) == cluster.slurm.configless
        assert ("bf_max_job_test=77" in shown["schedulerparameters"]) == bool(cluster.slurm.conf)
        assert "bf_window=" in shown["schedulerparameters"]
        assert all(f"Total={count} " in views["lic"] for count in cluster.licenses.values())
        assert all(
            name in views["topology"]
            for name in (
                *cluster.topology.switches,
                *cluster.topology.blocks,
                *cluster.topology.rings,
            )
        )
        assert not cluster.dynamic_nodes or shown["maxnodecount"] == "500"
        if cluster.power_saving.suspend_time:
            assert (shown["suspendtime"], shown["resumetimeout"]) == ("1800 sec", "600 sec")
            assert cluster.power_saving.exclude_nodes in shown["suspendexcnodes"]


def test_accounts_are_as_declared_and_a_second_run_changes_nothing(verdicts):
    accounted = [(cluster, views) for cluster, views in verdicts if cluster.accounts]
    assert [
        run for _, views in accounted for run in views["accounts"] if run.startswith("failed")
    ] == []
    assert len(accounted) > 25
    for cluster, views in accounted:
        assert json.loads(views["accounts"][-1])["changes"] == []
        rows = {(r[0], r[2]): r for r in (line.split("|") for line in views["assoc"].splitlines())}
        for name, account in cluster.accounts.items():
            row = rows[name, ""]
            assert (row[1], row[3]) == (account.parent or "root", str(account.shares or 1))
            assert not (account.total and account.total.cpus) or f"cpu={account.total.cpus}" in row[
                4
            ].split(",")
            assert not account.qos or row[8] == account.qos[0]
            assert bool(account.groups) == ((name, "students_member") in rows)
            for user, member in account.users.items():
                assert rows[name, user][3] == str(1 if member.shares is None else member.shares)
        shown = {r[0]: r for r in (line.split("|") for line in views["qos"].splitlines())}
        for name, qos in cluster.qos.items():
            assert (shown[name][1], shown[name][3]) == (
                str(qos.priority or 0),
                ",".join(qos.preempts),
            )
            for kind, count in qos.per_user.gpus.items() if qos.per_user else ():
                assert f"gres/gpu:{kind}={count}".replace(":any", "") in shown[name][2].split(",")


def test_folded_hostlists_expand_to_the_same_names_in_slurm(judge):
    name = st.builds(
        lambda prefix, number, width, suffix: f"{prefix}{number:0{width}d}{suffix}",
        st.sampled_from(["g", "r1n", "a-0"]),
        st.integers(0, 12) | st.integers(97, 102),
        st.integers(1, 3),
        st.sampled_from(["", "", "", "b", ".ib"]),
    )
    lists = examples(st.lists(name, min_size=1, max_size=30, unique=True), 40)
    lists += [sorted(names, key=hostlist.natural) for names in lists] + [
        ["g09", "g10", "g99", "g100"]
    ]
    judge.lab.sh("printf 'ClusterName=x\\nSlurmctldHost=head\\n' > /tmp/plain.conf")
    folded = " ".join(shlex.quote(hostlist.fold(names)) for names in lists)
    shown = judge.lab.sh(
        f'for n in {folded}; do SLURM_CONF=/tmp/plain.conf scontrol show hostnames "$n" | xargs; done'
    )
    assert [line.split() for line in shown.splitlines()] == lists
