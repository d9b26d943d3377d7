import re
import runpy

import pytest

from clustergen import check
from clustergen.lab.host.machine import FAULTS, MIG_FAULTS
from clustergen.node.codes import CODES
from tests.support.sites import ROOT, TUTORIAL, write_model

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items():
        assert path.read_text() == text, "run python docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_examples_work(tmp_path, monkeypatch, capsys):
    (whole,) = blocks(ROOT / "README.md", "yaml")
    assert check(write_model(tmp_path, "{}", whole)) == []
    (part,) = blocks(ROOT / "docs/model.md", "yaml")
    assert check(write_model(tmp_path, part, (TUTORIAL / "cluster.yaml").read_text())) == []
    monkeypatch.chdir(ROOT)
    exec(*blocks(ROOT / "docs/model.md", "python"))
    assert "Type=v100" in capsys.readouterr().out


def test_every_code_of_validate_is_injected_or_met_in_some_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert [
        code for code in CODES if f'"{code}"' not in tests and code not in (*FAULTS, *MIG_FAULTS)
    ] == []
