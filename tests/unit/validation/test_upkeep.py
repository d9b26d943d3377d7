"""When a backup counts as overdue, and which jobs a restore must not run again."""

import gzip

import pytest

from clustergen import Refused
from clustergen.host.agents import restores
from clustergen.host.core.programs import Result
from clustergen.host.slurm import ended_jobs
from clustergen.host.spec.upkeep import Upkeep
from clustergen.model.loader import open_site
from clustergen.rendering.roles.table import host_groups
from clustergen.validation import upkeep
from tests.support.sites import write_model

DAY = 86400


def ages(seconds):
    return {"state": seconds, "database": seconds}


WELL = Upkeep(backup_ages=ages(DAY), scheduled_for=9 * DAY)
KEEPER = Upkeep(copy_ages=ages(DAY), keeping_for=9 * DAY)


@pytest.mark.parametrize(
    ("head", "keeper", "codes"),
    [
        ({}, {}, set()),
        ({"backup_ages": ages(3 * DAY)}, {}, {"backup-stale"}),
        ({"backup_ages": {}}, {}, {"backup-stale"}),
        ({"backup_ages": {}, "scheduled_for": 600}, {}, set()),
        ({"backup_ages": {}, "scheduled_for": None}, {}, set()),
        ({"backup_failed": True}, {}, {"backup-stale"}),
        ({}, {"copy_ages": {}}, {"backup-not-copied"}),
        ({}, {"copy_ages": ages(5 * DAY)}, {"backup-not-copied"}),
        ({}, {"copy_ages": {}, "keeping_for": 600}, set()),
        ({"lack_of_room": "full"}, {}, {"state-not-saved"}),
        ({"database_complaint": "refused"}, {}, {"database-down"}),
        ({"full_database_disk": "full"}, {}, {"database-disk-full"}),
    ],
)
def test_each_threat_to_the_records_is_reported(head, keeper, codes, tmp_path):
    site = open_site(write_model(tmp_path))
    seen = {"head": WELL._replace(**head), "g1": KEEPER._replace(**keeper)}
    assert {one.code for one in upkeep.report_on(site, host_groups(site), seen).findings} == codes


def test_a_job_counts_as_run_only_if_it_had_nodes():
    rows = """\
7|2027-01-01T10:00:00|Unknown|g1
8_1|2027-01-01T09:00:00|2027-01-01T11:00:00|g1
8_[2-9]|Unknown|Unknown|None assigned
9|2027-01-01T12:00:00|2027-01-01T12:00:00|None assigned
10|None|2027-01-01T12:00:00|None assigned
"""
    assert restores.last_activity(rows) == {"7": "2027-01-01T10:00:00", "8": "2027-01-01T11:00:00"}


def test_a_dump_that_is_cut_short_is_not_loaded(tmp_path):
    path = tmp_path / "ml-20270101T000000Z.database.sql.gz"
    path.write_bytes(gzip.compress(b"SELECT 1;\n" * 999 + b"-- Dump completed")[:-9])
    with pytest.raises(Refused, match="cannot be read whole"):
        restores.restore_database.__wrapped__(str(path))


def test_only_a_run_that_has_ended_is_cancelled_after_a_restore(tmp_path, monkeypatch):
    sacct = "7|1T|Unknown\n8|1T|2T\n9|1T|2T\n9|3T|Unknown\n12|1T|2T\n13|None|2T\n"
    squeue, asked = "7|1T 7\n8|1T 8\n9|3T 9\n12|1T 10_3\n", []
    monkeypatch.setattr(ended_jobs, "_RECORD", tmp_path / "record.json")
    monkeypatch.setattr(
        ended_jobs, "run", lambda *words, **_: asked.append(words) or Result(0, sacct, "")
    )
    monkeypatch.setattr(ended_jobs, "output", lambda *_: squeue)
    ended_jobs.note(since="0T")
    ended_jobs.cancel()
    ended_jobs.cancel()
    assert asked[1:] == [("scancel", "10_3", "8")]
