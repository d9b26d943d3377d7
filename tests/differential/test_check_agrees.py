"""`check` passes no file that real Slurm stops on, and refuses one that runs only on purpose."""

import re
from collections import Counter

import pytest

from tests.differential import sites, verdicts
from tests.support.sites import ROOT

pytestmark = pytest.mark.lab


def listed_codes():
    _, section = (ROOT / "docs/checking.md").read_text().split("## Errors that Slurm starts with")
    return set(re.findall(r"`([a-z-]+)`", section.partition("\n## ")[0]))


def compare(slurm, cases, folder):
    counts, wrong, on_purpose = Counter(), [], set()
    for number, (files, made) in enumerate(cases):
        answer = verdicts.of_slurm(slurm, files, made)
        path = verdicts.written(files, folder / str(number))
        errors = verdicts.errors_of_check(path, slurm.release)
        counts[outcome := verdicts.outcome(answer, errors)] += 1
        if outcome.isupper():
            wrong.append(
                f"{outcome} {path} {made}: {answer['said'][-1:]} {[e.message for e in errors]}"
            )
        elif outcome == "refused on purpose":
            on_purpose |= {finding.code for finding in errors}
    print(slurm.release, dict(counts))
    assert not wrong, "\n".join(wrong)
    assert on_purpose <= listed_codes()
    assert min(counts["both accept"], counts["both refuse"]) > counts.total() / 5


@pytest.mark.parametrize("seeds", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_on_sites_with_random_changes(slurm, seeds, tmp_path):
    compare(slurm, map(sites.changed_site, range(seeds)), tmp_path)


@pytest.mark.slow
def test_on_each_change_alone(slurm, tmp_path):
    compare(slurm, sites.each_change_alone(), tmp_path)
