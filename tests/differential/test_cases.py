"""The inputs of cases/, each with its right answer, which real Slurm confirms where it can."""

import re
from pathlib import Path

import pytest

from clustergen import check, load, render
from clustergen.importer import handwritten
from clustergen.importer.conversion import convert
from clustergen.slurm.checks import stops_slurm
from tests.differential import sites, verdicts, views

CASES = Path(__file__).with_name("cases")
_EXPECTED = {path.parent: path.read_text() for path in sorted(CASES.glob("*/expect.txt"))}
COMMANDS = [folder for folder, text in _EXPECTED.items() if re.search("(?m)^run: ", text)]
FOLDERS = [folder for folder in _EXPECTED if folder not in COMMANDS]
LINES = [line.split("\t") for line in (CASES / "lines.tsv").read_text().splitlines()]
VALID = """\
ClusterName=site
SlurmctldHost=head
SelectType=select/cons_tres
GresTypes=gpu
NodeName=n1 CPUs=4 RealMemory=8000
PartitionName=p1 Nodes=n1 Default=YES
"""


def expectation(folder):
    fields = dict(re.findall(r"(?m)^(\w+): (.*)", (folder / "expect.txt").read_text()))
    return fields["release"], *fields["expect"].partition(" ")[::2]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_each_case(folder, tmp_path, cli, request):
    release, word, wanted = expectation(folder)
    conf, dump = folder / "slurm.conf", folder / "dump.cfg"
    if word in ("renders", "kept"):
        name, pattern = wanted.split(" ", 1)
        if word == "kept":
            files = views.rendered(convert(conf, release).text, tmp_path)
        else:
            files = render(load(folder))
        assert any(re.search(pattern, text) for n, text in files.items() if re.fullmatch(name, n))
    elif word == "imports":
        assert re.search(wanted, convert(conf, release, dump).text)
    elif word == "invalid":
        capture = next(request.getfixturevalue("corpus").rglob(f"{wanted}*"))
        answer = cli("validate", conf, "--capture", f"gpu01={capture}", expect=1)
        assert "gpu-type-not-detected" in answer.out
    else:
        findings = handwritten.examine(conf, release)[1] if conf.exists() else check(folder)
        matching = {finding.severity for finding in findings if re.search(wanted, finding.message)}
        allowed = {
            "error": [{"error"}, {"error", "warning"}],
            "warning": [{"warning"}],
            "named": [{"error"}, {"warning"}, {"error", "warning"}],
            "passes": [set(), {"warning"}],
            "silent": [set()],
        }
        assert matching in allowed[word], findings


@pytest.mark.parametrize("folder", COMMANDS, ids=lambda folder: folder.name)
def test_each_command(folder, cli):
    fields = dict(re.findall(r"(?m)^(\w+): (.*)", _EXPECTED[folder]))
    status = int(fields["exit"]) if "exit" in fields else None
    answer = cli(*fields["run"].split(), cwd=folder, expect=status)
    said = answer.out + answer.err
    assert re.search(fields.get("says", "."), said), said
    assert not re.search(fields.get("never", "$^"), said), said


def with_line(line):
    is_record = line.startswith(("NodeName", "PartitionName"))
    return sites.changed({"slurm.conf": VALID}, f"+slurm.conf {line}" if is_record else line)


@pytest.mark.parametrize(("verdict", "line"), LINES)
def test_each_line(verdict, line, tmp_path):
    errors = verdicts.errors_of_check(verdicts.written(with_line(line), tmp_path / "site"), "22.05")
    assert (bool(errors), any(map(stops_slurm, errors))) == (verdict == "stops",) * 2


@pytest.mark.lab
def test_real_slurm_agrees_with_check_on_them_all(slurm, tmp_path):
    """On the three releases at hand, whichever the case is for."""
    cases = {line: (with_line(line), ["n1"]) for _, line in LINES}
    for folder in (folder for folder in FOLDERS if (folder / "slurm.conf").exists()):
        files = {path.name: path.read_text() for path in folder.iterdir()}
        files["slurm.conf"] += (
            "SlurmUser=slurm\nStateSaveLocation=/srv/state\nSlurmctldPidFile=/srv/pid\n"
        )
        cases[folder.name] = files, ["gpu01"] * ("NodeName=gpu" in files["slurm.conf"])
    wrong = {}
    for number, (name, (files, nodes)) in enumerate(cases.items()):
        answer = slurm.judge(files, [], nodes, start_slurmd=name == "cgroup-disabled")
        path = verdicts.written(files, tmp_path / str(number))
        if verdicts.outcome(answer, verdicts.errors_of_check(path, slurm.release)).isupper():
            wrong[name] = answer["verdict"], answer["said"]
    assert wrong == {}
