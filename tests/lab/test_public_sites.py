"""Public sites' files and what we render of their import, each before a real slurmctld."""

import json
import re

from clustergen import Refused, load, render
from clustergen.importer.conversion import convert
from tests.support.judge import courtroom, records, settings

# Cut from both sides, as text: what needs the site's own hosts, users, files, plugins or database,
# and keys so old that no Slurm here reads them. The import compares those by its own reading.
LINES = re.compile(
    r"(?im)^\s*(Control(Machine|Addr)|Backup\w+|SlurmctldHost|Slurmd?User|Auth\w+|PluginDir"
    r"|StateSaveLocation|\w+(PidFile|LogFile|Program|PortRange)|Slurm(ctld|d)Port|\w*(Prolog|Epilog)(Slurmctld)?"
    r"|(Accounting|Default)Stor\w+|AcctGather\w+|JobComp\w+|JobSubmitPlugins|CliFilterPlugins|PriorityWeightTRES"
    r"|SlurmSchedLogLevel|MpiDefault|SuspendTime|FrontendName|CacheGroups|JobCheckpointDir|SchedulerPort|FastSchedule)\s*=.*$"
)
WORDS = re.compile(r'(?i)\b(QOS|AllowQos|TRESBillingWeights)=("[^"]*"|[^\s\\]+)')
JUDGES_OWN = "SlurmctldHost=head\nSlurmUser=slurm\nStateSaveLocation=/srv/state\n"
VARYING = {"text", "LastBusyTime", "BOOT_TIME", "HASH_VAL"}


def as_case(files, names):
    files = {
        name: WORDS.sub("", LINES.sub("", text))
        for name, text in files.items()
        if name not in ("cgroup.conf", "slurmdbd.conf")
    }
    if "topology.conf" not in files:  # it is kept elsewhere
        files["slurm.conf"] = re.sub(r"(?m)^TopologyPlugin.*", "", files["slurm.conf"])
    files["slurm.conf"] = JUDGES_OWN + files["slurm.conf"]
    case = {
        "controller": "head",
        "names": ["head", *names],
        "absent": [],
        "addresses": [],
        "patience": 15,
    }
    return {**files, "case.json": json.dumps(case)}


def view(shown):
    def tidy(record):
        lists = {
            key: sorted(set(value.split(",")))
            for key, value in record.items()
            if key not in VARYING
        }
        state = (
            {"State": sorted(set(record["State"].split("+")) - {"NOT_RESPONDING"})}
            if "State" in record
            else {}
        )
        return lists | state

    nodes, partitions = (
        records(shown["node"], "NodeName"),
        records(shown["partition"], "PartitionName"),
    )
    parts = {
        **{f"node {n}": r for n, r in nodes.items()},
        **{f"partition {n}": r for n, r in partitions.items()},
        "config": settings(shown["config"]),
    }
    return {
        f"{name} {key}": value
        for name, record in parts.items()
        for key, value in tidy(record).items()
    }


def test_slurm_sees_the_same_cluster_before_and_after(corpus, tmp_path, tmp_path_factory):
    cases, imported = {}, set()
    for site in sorted((corpus / "sites").iterdir()):
        original = {path.name: path.read_text(errors="replace") for path in site.glob("*.conf")}
        names = []
        try:
            (tmp_path / "cluster.yaml").write_text(convert(site / "slurm.conf", "22.05").text)
            cluster = load(tmp_path)
            names = [
                *cluster.all_hosts,
                *(
                    name
                    for table in (cluster.addresses, cluster.hostnames)
                    for v in table.values()
                    for name in v.names
                ),
            ]
            cases[f"{site.name}.after"] = as_case(
                {n: t for n, t in render(cluster).items() if n.endswith(".conf") and "/" not in n},
                names,
            )
            imported.add(site.name)
        except Refused:
            pass
        cases[site.name] = as_case(original, names)
    with courtroom("22.05", tmp_path_factory) as judge:
        shown = judge(cases)
    (tmp_path / "views.json").write_text(json.dumps(shown))  # to read after a failure
    accepted = {name for name in shown if "." not in name and shown[name]["started"]}
    assert len(accepted) >= 15
    # Slurm starts on this one only because its AccountingStorageType was cut.
    assert accepted - imported == {"jetstream-cloud"}
    for name in sorted(accepted & imported):
        assert shown[f"{name}.after"]["started"], name
        before, after = view(shown[name]), view(shown[f"{name}.after"])
        assert {
            key: (before.get(key), after.get(key))
            for key in before | after
            if before.get(key) != after.get(key)
        } == {}, name
