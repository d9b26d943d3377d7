"""What users stored with format 1, and the names that they rely on. Never edit tests/frozen."""

import json
import runpy
import shutil

import pytest

import clustergen
from clustergen import load, render
from clustergen.deploy import history
from clustergen.host.agents import backups, metrics
from clustergen.host.slurm import applied_models as records
from clustergen.host.spec.finding_codes import CODES
from clustergen.host.spec.job_summary import summaries_in
from clustergen.host.system import receipts
from clustergen.model.loader import open_site
from clustergen.model.schema import json_schema
from clustergen.reports.tables import tables
from clustergen.slurm.differences import differences
from clustergen.slurm.reader import read_config
from tests.support.sites import ROOT, TUTORIAL
from tests.support.usage import usage_of

FROZEN = ROOT / "tests/frozen/format-1"
# CHANGELOG.md names these. Nothing else of a stored model may come to mean something new.
SAFER_DEFAULTS = {
    "slurm.conf: JobSubmitPlugins unset -> lua",
    "slurm.conf: PrologFlags unset -> Alloc,Contain",
    "slurm.conf: UnkillableStepProgram unset -> /usr/local/sbin/clustergen-kill-failed",
    "slurmdbd.conf: PrivateData unset -> jobs",
}


def within(old, new):
    """A later release may add keys, and change nothing that was there."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def assert_renders_as(cluster, folder):
    files = render(cluster)
    texts = {f"/{name}": text for name, text in files.items()}
    then = read_config(folder / "slurm.conf", cluster.slurm.version)[0]
    now = read_config(type(folder)("/slurm.conf"), cluster.slurm.version, texts)[0]
    assert then.nodes and {one.text for one in differences(then, now)} <= SAFER_DEFAULTS
    for name in ("accounts.json", "hardware.json", "site.json"):
        assert within(json.loads((folder / name).read_text()), json.loads(files[name])), name
    return files


@pytest.mark.parametrize("site", sorted(FROZEN.glob("sites/*")), ids=lambda path: path.name)
def test_a_site_loads_whole_and_means_the_same(site):
    assert_renders_as(load(site), site / "rendered")


def test_an_applied_model_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_HOME", FROZEN / "applied")
    monkeypatch.setattr(history, "ask_primary", lambda cluster, request: request.run())
    record = history.restore(load(TUTORIAL), 1, tmp_path)
    assert (record["who"], record["outcome"]) == ("admin@desk", "done")
    files = assert_renders_as(load(tmp_path), FROZEN / "sites/department/rendered")
    assert files["scripts/prolog"] == (FROZEN / "sites/department/prolog.sh").read_text()


def test_a_receipt_still_shows_what_has_drifted(tmp_path, monkeypatch):
    shutil.copytree(FROZEN / "receipts", tmp_path / "receipts")
    stored = json.loads((FROZEN / "receipts/slurmd.json").read_text())
    monkeypatch.setattr(receipts, "STATE", tmp_path)
    monkeypatch.setattr(
        receipts, "observe", lambda *names: {**stored, "units": {"slurmd": "failed enabled"}}
    )
    assert receipts.with_drift() == {
        "slurmd": (stored["digest"], [("units", "slurmd", "failed enabled")])
    }


def test_a_job_summary_and_a_backups_name_mean_the_same():
    (summary,) = summaries_in((FROZEN / "job-summary.txt").read_text()).values()
    assert (summary.nodes, summary.sampled, summary.utilization) == (0b1111, 7200, 0.8)
    assert (summary.occupancy, summary.memory, summary.joules) == (0.35, 0.49, 2160000)
    (backup,) = backups.among(["ml-20261225T120000Z-before-upgrade.database.sql.gz"], "ml")
    assert backup[:3] == ("20261225T120000Z", "before-upgrade", "database")


def public_names(cli):
    docs, schema = runpy.run_path(ROOT / "docs/generate.py"), json_schema()
    yield from (f"python {name}" for name in clustergen.__all__)
    for name, command in docs["commands"]():
        yield f"command {name}"
        yield from (f"option {name} {o}" for one in command.params for o in one.opts if o[0] == "-")
    yield from (f"code {code}" for code in (*CODES, *docs["other_codes"]()))
    for section, about in {"Cluster": schema, **schema["$defs"]}.items():
        yield from (f"field {section}.{field}" for field in about["properties"])
    yield from (f"metric clustergen_{name}" for name in metrics.HELP)
    for table in tables(usage_of(open_site(TUTORIAL), [])):
        yield from (f"json report {table.key}.{column.key}" for column in table.columns)
    plan = cli("plan", TUTORIAL, "--from", FROZEN / "sites/single-server", "--diff", "--json").json
    yield from (f"json plan {key}" for key in plan)
    yield from (
        f"json plan {key}.{inner}" for key in ("steps", "findings") for inner in plan[key][0]
    )


def test_no_public_name_has_gone(cli):
    assert set((FROZEN / "public.txt").read_text().splitlines()) - set(public_names(cli)) == set()
