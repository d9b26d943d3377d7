"""Hand-written files: reading them as Slurm does, `check`, and `validate`."""

import random

import pytest

from clustergen import Refused, check, load, render
from clustergen.importer import handwritten
from clustergen.importer.conversion import convert
from clustergen.slurm.differences import differences
from clustergen.slurm.reader import read_config
from tests.support.sites import INVENTORIES, SITES, TUTORIAL

CLEAN = """\
ClusterName=lab
SlurmctldHost=head(192.0.2.1)
GresTypes=gpu
TaskPlugin=task/cgroup
MailDomain=a\\#b
NodeName=r1n[1-2],r2n[1-2] NodeAddr=192.0.2.[9,8,7,6] Sockets=2 CoresPerSocket=8 RealMemory=8192 Features=ib Gres=gpu:a100:4
PartitionName=main Nodes=r1n[1-2],r2n[1-2] Default=YES MaxTime=1-00:00:00
"""
GRES = "Name=gpu Type=a100 File=/dev/nvidia[0-3]\n"


def write(folder, slurm=CLEAN, **others):
    folder.mkdir(exist_ok=True)
    for name, text in {
        "slurm": slurm,
        "gres": GRES,
        "cgroup": "ConstrainDevices=yes\n",
        **others,
    }.items():
        (folder / f"{name}.conf").unlink(missing_ok=True)  # ext4 syncs a file that is rewritten
        (folder / f"{name}.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "slurm.conf"


NODES, PARTITION = CLEAN.splitlines()[-2:]
SPELLINGS = {
    "bom and crlf": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "letter case": CLEAN.replace("NodeName", "nodename")
    .replace("Sockets", "SOCKETS")
    .replace("YES", "yes"),
    "spaces and quotes": CLEAN.replace("=", " = ").replace("= ib", '="ib"'),
    "continuation": CLEAN.replace(" Sockets", " \\ # why\n\tSockets").replace(
        " Default", " \\  \n Default"
    ),
    "defaults add up": CLEAN.replace(
        NODES,
        "NodeName=DEFAULT Sockets=2 RealMemory=1\nNodeName=default RealMemory=8k\n"
        + NODES.replace("Sockets=2", "").replace("RealMemory=8192", ""),
    )
    + "NodeName=DEFAULT Weight=9\n",
    "several ranges": CLEAN.replace("r1n[1-2],r2n[1-2]", "r[1-2]n[1,2]"),
    "old names": CLEAN.replace(
        "SlurmctldHost=head(192.0.2.1)", "ControlMachine=head\nControlAddr=192.0.2.1"
    ).replace("Features", "Procs=16 Feature"),
    "a line a node": CLEAN.replace(
        NODES,
        "\n".join(
            f"NodeName={n} NodeAddr=192.0.2.{9 - i} {NODES.split(' ', 2)[2]}"
            for i, n in enumerate(["r1n1", "r1n2", "r2n1", "r2n2"])
        ),
    ),
    "minutes": CLEAN.replace("1-00:00:00", "1440"),
    "include": CLEAN.replace(PARTITION, "include parts.conf"),
    "include by cluster": CLEAN.replace(PARTITION, "Include %c.conf"),
    "absolute include": CLEAN.replace(PARTITION, "Include /opt/elsewhere/etc/parts.conf"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_another_spelling_means_the_same(name, tmp_path):
    clean, _ = read_config(write(tmp_path / "clean"), "24.11")
    config, findings = handwritten.examine(
        write(tmp_path, SPELLINGS[name], parts=PARTITION, lab=PARTITION), "24.11"
    )
    assert findings == [] and differences(clean, config) == []
    assert config.settings.text("MailDomain") == "a#b"
    assert config.line_of["r2n1"].paired("NodeAddr")["r2n1"] == "192.0.2.7"


def test_a_node_set_by_feature(tmp_path):
    config, findings = handwritten.examine(
        write(tmp_path, CLEAN + "NodeSet=s Feature=ib\nPartitionName=p Nodes=s"), None
    )
    assert findings == [] and config.nodes_of(config.partitions[1]) == list(config.line_of)


@pytest.mark.parametrize(
    ("files", "code", "place"),
    [
        ({"slurm": CLEAN + "Include gone.conf"}, "missing-include", "slurm.conf:8"),
        (
            {"slurm": CLEAN + "Include a.conf", "a": "\nInclude slurm.conf"},
            "include-loop",
            "a.conf:2",
        ),
        (
            {"slurm": CLEAN + "Include a.conf", "a": "PartitionName=p \\\n Nodes=r9n1"},
            "unknown-node",
            "a.conf:2",
        ),
        ({"slurm": CLEAN.replace("Features=ib", "ib")}, "slurm-syntax", "slurm.conf:6"),
        ({"slurm": CLEAN + "MaxSubmitJobs=5000"}, "unknown-key", "slurm.conf:8"),
        ({"slurm": CLEAN + "GresTypes=gpu,mps"}, "repeated-key", "slurm.conf:3"),
        ({"slurm": CLEAN.replace("8192", "512G")}, "bad-value", "slurm.conf:6"),
        (
            {"slurm": "PartitionName=DEFAULT DisableRootJobs=YES\n" + CLEAN},
            "default-ignored",
            "slurm.conf:1",
        ),
        ({"slurm": CLEAN + "KillWait=010"}, "octal-number", "slurm.conf:8"),
        ({"gres": GRES.replace("0-3", "0-2")}, "gres-count", "slurm.conf:6"),
        ({"gres": GRES.replace("a100", "v100")}, "gres-count", "slurm.conf:6"),
        ({"gres": f"\n{GRES.strip()} Cores=0-7,16-23"}, "gres-cores", "gres.conf:2"),
        ({"gres": f"{GRES.strip()} Cores=0-3"}, "gres-cores", "gres.conf:1"),
        ({"gres": GRES + "NodeName=gone Name=gpu File=/dev/nvidia0"}, "gres-unused", "gres.conf:2"),
        ({"gres": "Name=gpu\nName=gpu\n"}, "gres-file-repeated", "gres.conf:2"),
    ],
)
def test_a_mistake_is_found_at_the_admins_own_line(files, code, place, tmp_path, cli):
    write(tmp_path, **files)
    finding = cli("check", "slurm.conf", "--slurm-version", "24.11", "--json", cwd=tmp_path).only(
        code
    )
    assert f"{finding['file']}:{finding['line']}" == place


def test_what_an_upgrade_would_break(tmp_path, cli):
    path = write(
        tmp_path,
        CLEAN + "SelectType=select/cons_res",
        cgroup="ConstrainDevices=yes\nCgroupAutomount=yes",
    )
    assert cli("check", path, "--json", expect=0).json == {"findings": [], "release": "22.05"}
    later = cli("check", path, "--slurm-version", "24.11", "--json", expect=1)
    assert later.codes == {"option-not-in-release", "defunct-key"}


@pytest.mark.parametrize(
    ("type_", "count", "status", "codes"),
    [
        ("a100", 4, 0, set()),
        ("nvidia_a100-sxm4-80gb", 4, 0, set()),
        ("tesla", 4, 0, {"gpu-type-unchecked"}),
        ("a10", 4, 1, {"gpu-wrong-model"}),
        ("a100", 5, 1, {"gpu-missing"}),
    ],
)
def test_validate_takes_a_slurm_conf(type_, count, status, codes, tmp_path, cli):
    path = write(
        tmp_path,
        CLEAN.replace("a100:4", f"{type_}:{count}"),
        gres=f"Name=gpu Type={type_} File=/dev/nvidia[0-{count - 1}]",
    )
    assert (
        cli(
            "validate", path, "--capture", f"r1n1={TUTORIAL}/gpu01.xml", "--json", expect=status
        ).codes
        == codes
    )


TOKENS = [
    "=",
    "\\",
    '"',
    "[",
    "]",
    "#",
    ",",
    "-",
    "\n",
    " ",
    ":",
    "(",
    "0",
    "9" * 25,
    "é",
    "²",
    "ALL",
    "DEFAULT",
    "Include slurm.conf\n",
    "[1-99999]",
]


@pytest.mark.parametrize("site", SITES)
def test_mutated_files_never_crash_the_reader_the_checks_or_import(site, tmp_path):
    files = {
        name: text
        for name, text in render(load(INVENTORIES / site)).items()
        if name.endswith(".conf") and "/" not in name
    }
    chance, outcomes = random.Random(site), set()
    for _ in range(150):
        mutated = dict(files)
        for name in chance.choices([*files, "slurm.conf", "slurm.conf"], k=chance.randint(1, 4)):
            at = chance.randrange(len(text := mutated[name]))
            mutated[name] = (
                text[:at] + chance.choice(TOKENS) + text[at + chance.choice([0, 1, 9]) :]
            )
        path = write(tmp_path, **{name[:-5]: text for name, text in mutated.items()})
        try:
            assert all(finding.place for finding in handwritten.examine(path, "24.11")[1])
            (tmp_path / "cluster.yaml").write_text(convert(path, "24.11").text)
            outcomes.add(any(finding.severity == "error" for finding in check(tmp_path)))
        except Refused:
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}
