import re
import runpy
import shlex

import pytest

from clustergen import check
from clustergen.host.spec.finding_codes import CODES
from clustergen.host.spec.job_summary import summaries_in
from clustergen.lab.host.machine import ALL_FAULTS
from tests.lab import test_manual
from tests.support.manual import matches
from tests.support.sites import ROOT, TUTORIAL, write_model

GENERATOR = runpy.run_path(ROOT / "docs/generate.py")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_the_generated_pages_are_current():
    for path, text in GENERATOR["pages"]().items():
        assert path.read_text() == text, "run python docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for file, anchor in re.findall(r"\]\(([^)#]*)#([^)]+)\)", page.read_text()):
        titles = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text())
        assert anchor in [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
        ]


def test_the_first_clusters_model_is_the_one_that_its_test_uses():
    assert blocks(ROOT / "docs/tasks/first-cluster.md", "yaml") == [
        (TUTORIAL / "cluster.yaml").read_text()
    ]


def test_every_page_that_shows_output_is_run_in_a_lab():
    showing = {str(page.relative_to(ROOT)) for page in PAGES if blocks(page, "console")}
    assert showing == {*test_manual.PAGES, test_manual.UPGRADE, test_manual.UNINSTALL}


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a\n...\nd since 2020-01-01 00:00\n", True),
        ("a\nb...\n...\n", True),
        ("a\nc\n...\n", False),
        ("a\n...\nd\n", False),
        ("", False),
    ],
)
def test_output_may_differ_only_where_the_page_leaves_it_out(shown, expected):
    assert matches(shown, "a\nbb\nc\nd since 2027-05-06 07:08\n") == expected


@pytest.mark.parametrize(
    "part",
    [part for page in PAGES for part in blocks(page, "yaml")],
    ids=lambda part: part.partition(":")[0],
)
def test_each_part_of_a_model_works_in_the_tutorial(part, tmp_path):
    assert check(write_model(tmp_path, part, (TUTORIAL / "cluster.yaml").read_text())) == []


def shown_commands():
    for block in (block for page in PAGES for block in blocks(page, "sh")):
        for line in re.findall(r"(?m)(?:^|&& )clustergen (.*?)(?= &&| >| +#|$)", block):
            yield shlex.split(line)


def test_every_command_that_is_shown_parses():
    """The examples name hosts that are not ours, so those that would reach one are not run."""
    commands, shown = dict(GENERATOR["commands"]()), list(shown_commands())
    for words in shown:
        size = 2 if words[0] == "lab" else 1
        commands[" ".join(words[:size])].make_context("clustergen", words[size:])
    assert {" ".join(words[: 1 + (words[0] == "lab")]) for words in shown} == set(commands)


def test_the_offline_commands_that_are_shown_run(tmp_path, cli):
    offline = [
        words for words in shown_commands() if words[0] in ("check", "render", "guide", "schema")
    ]
    for folder in (tmp_path, tmp_path / "sites/ml"):
        cli("init", folder, expect=0)
    cli("render", TUTORIAL, "-o", tmp_path / "etc/slurm", expect=0)
    for words in offline:
        cli(*(word.removeprefix("/") for word in words), cwd=tmp_path, expect=0)
    assert len(offline) > 6


def test_the_summary_that_is_shown_is_one():
    (text,) = blocks(ROOT / "docs/gpu-use.md", "text")
    assert [summary.utilization for summary in summaries_in(text).values()] == [0.8]


def test_the_python_example_works(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(*blocks(ROOT / "docs/model.md", "python"))
    assert "Type=v100" in capsys.readouterr().out


def test_every_code_of_validate_is_injected_or_met_in_some_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert [code for code in CODES if f'"{code}"' not in tests and code not in ALL_FAULTS] == []
