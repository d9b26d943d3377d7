"""What the daemons show of a cluster, in a form that compares equal where the meaning is."""

import re

from clustergen import hostlist, load, render
from clustergen.rendering.slurm_files import SLURM_FILES
from tests.support.judge import records, settings

QUESTIONS = [
    f"scontrol -a show {what}" for what in ("node", "partition", "config", "topology", "lic")
]
_VARYING = {"text", "LastBusyTime", "BOOT_TIME", "HASH_VAL"}


def rendered(text, folder):
    """Slurm's files, of the model that `import` wrote."""
    (folder / "model").mkdir()
    (folder / "model/cluster.yaml").write_text(text)
    files = render(load(folder / "model"))
    return {name: text for name, text in files.items() if name in (*SLURM_FILES, "slurmdbd.conf")}


def _with_each_file(line):
    """slurmd repeats File as it was written, and its Index is the digits at the end of that."""
    line = re.sub(r" Index=\d+", "", line)
    return re.sub(r"(?<=File=)\S+", lambda files: ",".join(hostlist.expand(files[0])), line)


def view(answer):
    nodes, partitions, config, topology, licenses = (
        re.sub(r"(?m)^scontrol: .*\n", "", answer["views"][q]) for q in QUESTIONS
    )
    parts = {
        **{f"node {name}": record for name, record in records(nodes, "NodeName").items()},
        **{f"partition {n}": record for n, record in records(partitions, "PartitionName").items()},
        "config": settings(config),
    }
    assert "ClusterName" in parts["config"], config
    shown = {
        f"{name} {key}": sorted(set(re.split("[,+]", value)) - {"NOT_RESPONDING", "", "(null)"})
        for name, record in parts.items()
        for key, value in record.items()
        if key not in _VARYING
    }
    # scontrol repeats a plugin as it was written, and Slurm takes "munge" for "auth/munge".
    for key in filter(re.compile(r"config \w+(Plugin|Type)s?").fullmatch, list(shown)):
        shown[key] = sorted(name.rpartition("/")[2] for name in shown[key])
    for name, text in answer["views"].items():
        if name.startswith("gres of"):
            shown[name] = list(map(_with_each_file, re.findall(r"Gres Name=.*", text)))

    def members(match):
        """scontrol repeats a switch's list as it was written, with names that are no node."""
        return " ".join(sorted(n for n in hostlist.expand(match[1]) if f"node {n}" in parts))

    topology = re.sub(r"Nodes=(\w\S*)", members, topology) if "Switch" in topology else topology
    return shown | {
        "topology": sorted(topology.splitlines()),
        "licenses": sorted(licenses.splitlines()),
    }


def differences(before, after):
    old, new = view(before), view(after)
    return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}
