import pytest
import yaml

from clustergen.model.loader import open_site
from tests.differential.played import files_of, play
from tests.support.sites import merged
from tests.support.waiting import MODEL, assert_each_is_named_and_starts

pytestmark = pytest.mark.lab


@pytest.mark.parametrize("release", ["24.11", pytest.param("26.05", marks=pytest.mark.slow)])
def test_each_cause_of_waiting_is_named_and_the_advice_starts_the_job(release, tmp_path):
    model = merged(yaml.safe_load(MODEL), {"slurm": {"conf": {"PrivateData": None}}})
    answers = play("waiting", release, files_of(tmp_path, release, model))
    print(*(one if isinstance(one, str) else one["text"] for one in answers.values()))
    assert_each_is_named_and_starts(answers, open_site(tmp_path))
