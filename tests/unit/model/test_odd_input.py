"""Mistyped hostlists, mixed encodings, unusual characters, and Slurm's files past the limits."""

import codecs
from pathlib import Path

import pytest
import yaml

from clustergen import Refused, check, hostlist, load, render
from clustergen.host.agents.mail import compose
from clustergen.importer import handwritten
from clustergen.importer.conversion import convert
from clustergen.model.amend import amended
from clustergen.slurm.config import SlurmConfig
from clustergen.textfile import as_text
from tests.support.sites import BASE, in_little_memory, write_model
from tests.unit.importer.test_import import ACCOUNTED
from tests.unit.slurm.test_slurm_files import CLEAN, GRES, write

TREE = CLEAN + "TopologyPlugin=topology/tree\n"
TYPOS = ["cpu[08-05]", "cpu[05-08", "cpu[05\u201308]", "cpu05-08]", "cpu05\u201308", "cpu(05-08)"]
LINES = [
    ("slurm", "NodeName={}"),
    ("slurm", "NodeName=c1 NodeAddr={}"),
    ("slurm", "NodeName=c1 NodeHostname={}"),
    ("slurm", "NodeName=c1 BcastAddr={}"),
    ("slurm", "PartitionName=p Nodes={}"),
    ("slurm", "PartitionName=p Nodes=r1n1 AllocNodes={}"),
    ("slurm", "nodeset=s nodes={}"),
    ("slurm", "downnodes={} State=DOWN"),
    ("slurm", "SuspendExcNodes={}"),
    ("gres", "NodeName={} Name=gpu File=/dev/nvidia4"),
    ("gres", "Name=gpu Type=a100 File=/dev/{}"),
    ("gres", "Name=gpu Type=a100 Files=/dev/{}"),
    ("gres", "Name=gpu Type=a100 MultipleFiles=/dev/{}"),
    ("topology", "SwitchName=s Nodes={}"),
    ("topology", "SwitchName=s Switches={}"),
]


def places(findings, code):
    return [(f.place.file.rpartition("/")[2], f.place.line) for f in findings if f.code == code]


@pytest.mark.parametrize(("file", "line"), LINES)
def test_a_mistyped_hostlist_is_an_error_at_its_line_and_stops_import(file, line, tmp_path):
    files = {"slurm": TREE, "gres": GRES, "topology": ""}
    place = (f"{file}.conf", files[file].count("\n") + 1)
    for typo in TYPOS:
        path = write(tmp_path, **{**files, file: files[file] + line.format(typo)})
        with pytest.raises(Refused) as refusal:
            convert(path, "24.11")
        assert places(refusal.value.findings, "bad-value") == [place], typo
        try:
            findings = handwritten.open_either(path, "24.11").findings
        except Refused as unreachable:  # such a name is never handed to ssh
            assert "[" not in typo and "]" not in typo
            findings = unreachable.findings
        assert places((f for f in findings if f.severity == "error"), "bad-value") == [place], typo


def test_the_only_node_line_being_mistyped_is_named_as_the_cause(tmp_path):
    with pytest.raises(Refused) as refusal:
        handwritten.open_either(write(tmp_path, CLEAN.replace("=r1n[1-2]", "=r1n[2-1]", 1)), None)
    assert places(refusal.value.findings, "bad-value") == [("slurm.conf", 6)]


def test_guide_does_not_leave_out_mistyped_nodes(tmp_path, cli):
    path = write(tmp_path, CLEAN + "NodeName=cpu[08-05]")
    assert cli("guide", path, "--json", expect=1).only("bad-value")["line"] == 8


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"slurm": CLEAN + "PartitionName=main Nodes=r1n1"}, ("slurm.conf", 7)),
        ({"slurm": CLEAN + "DownNodes=r9n1"}, ("slurm.conf", 8)),
        ({"gres": GRES + "NodeName=r9n1 Name=gpu File=/dev/nvidia0"}, ("gres.conf", 2)),
        ({"gres": GRES.strip() + " Cores=0\u20137"}, ("gres.conf", 1)),
    ],
    ids=["partition twice", "down", "gres", "cores"],
)
def test_import_names_each_line_that_it_leaves_out(files, place, tmp_path):
    assert places(convert(write(tmp_path, **files), "24.11").notes, "import-dropped") == [place]


def test_the_last_of_several_down_lines_for_a_node_counts(tmp_path):
    down = "DownNodes=r1n[1-2] Reason=fan\nDownNodes=r1n2,r2n1 State=DRAIN Reason=disk\n"
    (tmp_path / "cluster.yaml").write_text(convert(write(tmp_path, CLEAN + down), "24.11").text)
    cluster = load(tmp_path)
    reasons = {
        host: group.conf.get("Reason")
        for name, group in cluster.nodes.items()
        for host in cluster.hosts_of(name).names
    }
    assert reasons == {"r1n1": "fan", "r1n2": "disk", "r2n1": "disk", "r2n2": None}


EXCEPTION = BASE + "exceptions:\n  g1: {down: true, reason: Lüfter}"
STRAY = b" # caf\xe9\n"


@pytest.mark.parametrize("gap", [b"", b"\n"], ids=["same line", "next line"])
def test_one_windows_byte_leaves_a_models_utf_8_alone(gap, tmp_path):
    (tmp_path / "cluster.yaml").write_bytes(EXCEPTION.encode() + gap + STRAY)
    assert load(tmp_path).exceptions["g1"].reason == "Lüfter"
    assert places(check(tmp_path), "mixed-encoding") == [("cluster.yaml", 11 + len(gap))]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_in_one_encoding_gets_no_warning(encoding, tmp_path):
    (tmp_path / "cluster.yaml").write_bytes(f"{EXCEPTION} # 5 €, café".encode(encoding))
    assert load(tmp_path).exceptions["g1"].reason == "Lüfter"
    assert places(check(tmp_path), "mixed-encoding") == []


def test_bytes_that_are_not_utf_8_are_read_as_windows_1252():
    assert as_text("ü".encode() + "é€ü…".encode("cp1252") + b"\x81", Path("a")) == "üé€ü…\ufffd"


def test_mixed_encodings_are_named_in_an_include_and_a_csv(tmp_path):
    write_model(tmp_path, "{include: more.yaml, users_file: users.csv, accounts: {ml: {}}}")
    (tmp_path / "more.yaml").write_bytes("# Lüfter\r".encode() + STRAY)
    (tmp_path / "users.csv").write_bytes("user,account,name\r\na,ml,Jörg\r\nb,ml,".encode() + STRAY)
    assert places(check(tmp_path), "mixed-encoding") == [("more.yaml", 2), ("users.csv", 3)]


def test_mixed_encodings_are_named_in_slurms_files_and_a_dump(tmp_path):
    path = write(tmp_path, f"{ACCOUNTED}DownNodes=r1n1 Reason=Lüfter".encode() + STRAY)
    (dump := tmp_path / "dump").write_bytes("Account - ml:Description='Größe'\n".encode() + STRAY)
    imported = convert(path, "24.11", dump)
    assert "Lüfter" in imported.text and "Größe" in imported.text
    assert places(imported.notes, "mixed-encoding") == [("dump", 2), ("slurm.conf", 10)]


@pytest.mark.parametrize(
    ("before", "encoding"),
    [
        ("name: a # Lüfter".encode() + STRAY, "utf-8"),
        (codecs.BOM_UTF8 + b"name: a # \x81" + STRAY, "utf-8"),
        (codecs.BOM_UTF16_BE + "name: a\n".encode("utf-16-be"), "utf-16-be"),
        ("name: a\nslurm:\n\xa0\xa0version: x\n".encode(), "utf-8"),
    ],
    ids=["mixed", "mark", "big-endian", "no-break spaces"],
)
def test_adding_to_a_model_keeps_its_bytes(before, encoding, tmp_path):
    (path := tmp_path / "cluster.yaml").write_bytes(before)
    added = "\nnodes:\n  c1:\n    cpus: 4\n".encode(encoding)
    assert amended(path, {"nodes": {"c1": {"cpus": 4}}}) == before + added


HEAD = "ClusterName=big\nSlurmctldHost=head\nNodeName=n[1-60000] Features=all\n"


def each(line, times=1000):
    return "".join(f"{line.format(n=n)}\n" for n in range(1, times + 1))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"slurm": HEAD + each("PartitionName=p{n} Nodes=n[{n}-60000]")}, "2,000,000"),
        ({"slurm": HEAD + each("DownNodes=n[1-60000]")}, "2,000,000"),
        ({"slurm": HEAD + each("NodeName=c{n} NodeAddr=a[1-60000]")}, "2,000,000"),
        ({"slurm": HEAD + each("NodeSet=s{n} Feature=all") + "PartitionName=p Nodes=s[1-1000]"}, "2,000,000"),
        ({"slurm": HEAD, "topology": each("SwitchName=s{n} Nodes=n[1-60000]")}, "2,000,000"),
        ({"slurm": HEAD, "gres": each("NodeName=n[1-60000] Name=gpu Type=t{n}")}, "2,000,000"),
        ({"slurm": CLEAN.replace("a100:4", "a100:4000000000")}, "1,024"),
        ({"gres": GRES.replace("0-3", "0-60000")}, "1,024"),
        ({"slurm": CLEAN + each("Include part.conf"), "part": "#" * 5_000_000}, "8 MiB"),
    ],
    ids=["partitions", "down", "addresses", "sets", "topology", "gres", "gpus", "files", "includes"],
)  # fmt: skip
def test_slurms_files_past_a_limit_are_refused_in_little_memory(files, words, tmp_path):
    path = write(tmp_path, **files)
    for command in (["check", path], ["import", path, "-o", tmp_path]):
        finding = in_little_memory(*command, "--json", expect=1).only("too-large")
        assert words in finding["message"] and finding["line"] > 0


def test_import_refuses_what_would_be_past_the_models_limits(tmp_path):
    with pytest.raises(Refused, match="2,000,000"):
        convert(write(tmp_path, HEAD + each("PartitionName=p{n} Nodes=n[2-60000]", 40)), None)


@pytest.mark.parametrize(("gres", "warnings"), [("a100:64", 0), ("a100:65", 1), ("1g.5gb:112", 0)])
def test_more_gpus_than_a_model_can_declare_get_a_warning(gres, warnings, tmp_path):
    _, findings = handwritten.examine(write(tmp_path, CLEAN.replace("a100:4", gres)), None)
    assert [f.severity for f in findings if f.code == "too-large"] == ["warning"] * warnings


def test_import_compares_the_nodes_that_partitions_share_only_once(tmp_path, monkeypatch):
    nodes_of, sizes = SlurmConfig.nodes_of, []
    monkeypatch.setattr(
        SlurmConfig, "nodes_of", lambda *a: sizes.append(len(names := nodes_of(*a))) or names
    )
    text = CLEAN + each("PartitionName=p{n} Nodes=ALL", 30) + "PartitionName=one Nodes=r1n1"
    assert convert(write(tmp_path, text), None).notes == []
    assert sorted(filter(None, sizes)) == [1, 1, 4, 4, 4, 4]


def test_import_expands_a_hostlist_no_more_often_for_more_partitions(tmp_path, monkeypatch):
    expand, texts, counts = hostlist.expand, [], []
    monkeypatch.setattr(hostlist, "expand", lambda text: texts.append(text) or expand(text))
    for partitions in (2, 30):
        text = HEAD + each("PartitionName=p{n} Nodes=n[1-60000]", partitions)
        model = yaml.safe_load(convert(write(tmp_path, text.replace("60000", "99")), None).text)
        assert model["partitions"][f"p{partitions}"] == {"nodes": ["n"]}
        counts.append(texts.count("n[1-99]"))
        texts.clear()
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    "text",
    [
        "lab \U0001f469\u200d\U0001f52c",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "new \U0001fae9",
        "\u0645\u06cc\u200c\u0631\u0648\u062f",
        "\u6545\u969c\u3000GPU",
        "panne\u202f: ventilateur",
    ],
    ids=["joined", "flag", "recent", "Persian", "Japanese", "French"],
)
def test_text_that_people_write_reaches_slurm_conf_and_comes_back(text, tmp_path):
    change = {"exceptions": {"g1": {"down": True, "reason": text}}}
    cluster = load(write_model(tmp_path, change | {"accounts": {"ml": {"description": text}}}))
    assert cluster.accounts["ml"].description == text
    config, findings = handwritten.examine(write(tmp_path, render(cluster)["slurm.conf"]), None)
    assert config.line_of["g1"].text("Reason").endswith(text)
    assert not {"bad-value", "slurm-syntax"} & {finding.code for finding in findings}


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        ("a\nb", "line break", "one line"),
        ("a\u2028b", "line break", "one line"),
        ("a\x1bb", "U+001B", "remove"),
        ("a\u202eb", "U+202E", "remove"),
        ("a" * 1025, "1,025 characters", "1,024"),
    ],
    ids=range(5),
)
def test_a_refused_description_says_what_to_change(text, cause, fix, tmp_path):
    findings = check(write_model(tmp_path, {"accounts": {"ml": {"description": text}}}))
    (finding,) = (finding for finding in findings if finding.code == "bad-value")
    assert cause in finding.message and fix in finding.fix


def test_an_invisible_character_in_a_setting_is_still_refused(tmp_path):
    findings = check(write_model(tmp_path, {"slurm": {"conf": {"MailDomain": "a\u200db"}}}))
    assert [finding.code for finding in findings] == ["bad-value"]


@pytest.mark.parametrize("sender", ["o'brien@example.org", "r&d=slurm@example.org"])
def test_a_senders_address_may_hold_what_mail_allows(sender, tmp_path):
    mail = {"relay": "relay.invalid", "sender": sender}
    cluster = load(write_model(tmp_path, {"notices": {"mail": mail}}))
    assert any(f'"{sender}"' in text for text in render(cluster).values())
    assert compose(cluster.notices.mail.sender, "s", "u")["From"].addresses[0].addr_spec == sender
