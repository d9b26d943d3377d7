import json
import os

import pytest
import yaml

from clustergen import Cluster, Refused, check, load, render
from clustergen.importer.conversion import convert
from clustergen.model.loader import open_site
from clustergen.rendering.slurm_files import slurm_files
from clustergen.slurm.differences import differences
from clustergen.slurm.reader import read_config
from tests.support.models import SCRIPTS, seeded_models
from tests.unit.slurm.test_slurm_files import CLEAN, SPELLINGS, write

ACCOUNTED = (
    CLEAN
    + "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:h100\n"
)
DBD = "DbdHost=head\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\nStoragePass=hunter2 extra\n"


def imported(cli, path, *options):
    outcome = cli(
        "import",
        path,
        "-o",
        path.parent / "cluster.yaml",
        "--json",
        "--slurm-version",
        "24.11",
        *options,
        expect=0,
    )
    return yaml.safe_load((path.parent / "cluster.yaml").read_text()), outcome


def test_the_model_is_one_that_a_person_would_write(tmp_path, cli):
    model, outcome = imported(cli, write(tmp_path, SPELLINGS["a line a node"]))
    assert outcome.findings == []
    assert model["nodes"] == {
        "a100": {
            "hosts": "r1n[1-2],r2n[1-2]",
            "sockets": 2,
            "cores_per_socket": 8,
            "real_memory": "8G",
            "features": ["ib"],
            "gpus": {"a100": 4},
        }
    }
    assert model["partitions"] == {"main": {"nodes": ["a100"], "default": True, "max_time": "1d"}}
    assert model["slurm"]["conf"] == {"TaskPlugin": "task/cgroup", "MailDomain": "a#b"}
    assert "HealthCheck" not in render(load(tmp_path))["slurm.conf"]
    assert cli("import", tmp_path / "slurm.conf", "-o", tmp_path, "--json", expect=1).codes == {
        "would-overwrite"
    }


def test_what_is_dropped_or_rewritten_is_listed_and_no_password_is_copied(tmp_path, cli):
    more = "KillWait=1\nKillWait=2\nFastSchedule=2\nCacheGroups=0\nSelectType=select/cons_res\nJobCompPass=hunter2\nJobCompLoc=http://u:hunter2@es\nDownNodes=r1n1 Reason=fan\n"
    model, outcome = imported(
        cli, write(tmp_path, ACCOUNTED + more, slurmdbd=DBD + "StorageHost=sql\n")
    )
    assert "hunter2" not in outcome.out + str(model) and "extra" not in outcome.out
    listed = {f["line"] for f in outcome.findings if f["file"].endswith("slurm.conf")}
    assert listed >= {10, 12, 13, 14, 15, 16, 17}
    assert {
        "KillWait": 2,
        "SlurmdParameters": "config_overrides",
        "SelectType": "select/cons_tres",
    }.items() <= model["slurm"]["conf"].items()
    assert model["nodes"]["r1n1"]["conf"] == {"State": "DOWN", "Reason": "fan"}
    assert model["accounting"]["database"] == {"host": "sql", "password_env": "SLURMDBD_PASSWORD"}


def test_a_file_that_slurm_refuses_imports_and_check_says_what_to_mend(tmp_path, cli):
    model, outcome = imported(
        cli,
        write(tmp_path, CLEAN.replace("8192", "512G") + "PartitionName=p Nodes=ghost\nKilWait=5"),
    )
    assert "import-to-mend" in outcome.codes and "tolerate" not in model["slurm"]
    assert {f.code for f in check(tmp_path) if f.severity == "error"} == {
        "unknown-node",
        "unknown-key",
    }


def test_a_flaw_that_slurm_runs_with_is_tolerated_in_so_many_words(tmp_path, cli):
    model, _ = imported(cli, write(tmp_path, gres="Name=gpu Type=a100 File=/dev/nvidia[0-2]"))
    assert model["slurm"]["tolerate"] == ["gres-count"]
    assert [(f.severity, f.code) for f in check(tmp_path)] == [("warning", "gres-count")]


def test_a_type_keeps_the_case_that_jobs_ask_for_it_in(tmp_path, cli):
    imported(
        cli,
        write(
            tmp_path, CLEAN.replace("a100", "A100"), gres="Name=gpu Type=A100 File=/dev/nvidia[0-3]"
        ),
    )
    assert "Gres=gpu:A100:4" in render(load(tmp_path))["slurm.conf"]


def test_without_a_gres_conf_the_nodes_keep_their_own(tmp_path, cli):
    path = write(tmp_path)
    (tmp_path / "gres.conf").unlink()
    imported(cli, path)
    assert "/etc/slurm/gres.conf" not in render(load(tmp_path))["inventory.yml"]


@pytest.mark.parametrize("release", ["24.11", "26.05"])
def test_accounts_come_from_a_dump(release, corpus, tmp_path, cli):
    model, outcome = imported(
        cli,
        write(tmp_path, ACCOUNTED),
        "--accounts",
        corpus.parent / f"sacctmgr/{release}/dump.cfg",
    )
    accounts = model["accounts"]
    assert accounts["vision"] == {
        "parent": "research",
        "shares": 60,
        "qos": ["normal", "high"],
        "total": {"gpus": {"a100": 16, "h100": 4}},
        "coordinators": ["alice"],
    }
    assert accounts["nlp"]["shares"] == "parent" and accounts["detect"]["per_job"] == {"time": "2d"}
    assert (
        accounts["detect"]["users"]["alice"].items()
        >= {"shares": "parent", "default": True}.items()
    )
    assert accounts["detect"]["conf"] == {"MaxJobs": 20} and "MaxJobs" not in outcome.out
    assert accounts["research"]["conf"] == {"Organization": "acme"}
    assert "bob in vision for partition gpu" in outcome.out
    assert release == "24.11" or model["qos"]["scavenger"] == {
        "usage_factor": 0.5,
        "preempt": "requeue",
        "per_user": {"jobs": 10},
    }
    # bob's default account is one that the model does not have him in, and stays his default.
    assert json.loads(render(load(tmp_path))["accounts.json"])["default_accounts"] == {
        "alice": "detect"
    }


def write_slurms_files(folder, site):
    files = slurm_files(site)
    write(folder, **{name[:-5]: text for name, text in files.items() if name.endswith(".conf")})
    if text := files.get("topology.yaml"):
        (folder / "topology.yaml").write_text(text)


@pytest.mark.parametrize("release", ["22.05", "24.11", "26.05"])
def test_render_import_render_keeps_the_meaning(release, tmp_path):
    for name, text in SCRIPTS.items():
        (tmp_path / name).write_text(text)
    for number, data in enumerate(seeded_models(release, 25)):
        site = open_site(Cluster.model_validate(data, context={"folder": tmp_path}))
        first, second = tmp_path / f"{number}a", tmp_path / f"{number}b"
        write_slurms_files(first, site)
        (first / "cluster.yaml").write_text(convert(first / "slurm.conf", release).text)
        write_slurms_files(second, open_site(first))
        assert differences(site.config, read_config(second / "slurm.conf", release)[0]) == [], first


def test_every_public_site_imports_and_renders_unless_slurm_would_refuse_it(corpus, tmp_path):
    refused = {}
    for site in sorted((corpus / "sites").iterdir()):
        try:
            imported = convert(site / "slurm.conf", None)
            assert not [note for note in imported.notes if "cannot say" in note.message], site
            assert "REDACTED" not in imported.text
            (tmp_path / "cluster.yaml").write_text(imported.text)
            assert "NodeName=" in render(load(tmp_path))["slurm.conf"]
        except Refused as refusal:
            refused[site.name] = {f.code for f in refusal.findings if f.severity == "error"}
    assert refused == {
        "hfcluster-aws": {"missing-include"},
        "hotep": {"address-count", "unknown-node"},
        "jetstream-cloud": {"unknown-option"},  # accounting_storage/filetxt is long gone
    }


def test_an_empty_file_is_not_a_cluster(tmp_path, cli):
    outcome = cli("import", write(tmp_path, "# nothing\n"), "-o", tmp_path, "--json", expect=1)
    assert outcome.codes == {"cannot-import"} and not (tmp_path / "cluster.yaml").exists()


def test_the_model_is_utf_8_in_any_locale(tmp_path, cli):
    plain = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    cli(
        "import",
        write(tmp_path, CLEAN + "DownNodes=r1n1 Reason=Lüfter"),
        "-o",
        tmp_path,
        env=plain,
        expect=0,
    )
    assert load(tmp_path).nodes["r1n1"].conf["Reason"] == "Lüfter"


def with_dump(cli, tmp_path, lines, **options):
    (tmp_path / "dump.cfg").write_text("\n".join(lines))
    conf, dump = write(tmp_path, ACCOUNTED), tmp_path / "dump.cfg"
    return cli("import", conf, "--accounts", dump, "-o", tmp_path / "m.yaml", "--json", **options)


def test_an_empty_dump_is_refused(tmp_path, cli):
    assert with_dump(cli, tmp_path, ["# nothing"], expect=1).codes == {"bad-dump"}


def test_what_many_accounts_have_in_common_is_said_once(tmp_path, cli):
    lines = [f"Account - 'a{n}':Flags=NoUsersAreCoords" for n in range(300)]
    notes = [f for f in with_dump(cli, tmp_path, lines).findings if "account a" in f["message"]]
    assert len(notes) == 1 and "295 more" in notes[0]["message"]


def test_names_that_a_model_cannot_have_stay_in_the_database(tmp_path, cli):
    lines = [
        "QOS - 'a b'",
        "Account - 'fine':QOS='normal,a b'",
        "Account - 'abc@gpu'",
        "Parent - 'abc@gpu'",
        "Account - 'below'",
        "Parent - 'below'",
        "User - 'user2'",
        "Parent - 'fine'",
        "User - 'user1'",
        "User - 'dom\\user3'",
    ]
    said = with_dump(cli, tmp_path, lines, expect=0).out
    assert yaml.safe_load((tmp_path / "m.yaml").read_text())["accounts"] == {
        "fine": {"users": ["user1"]}
    }
    assert all(name in said for name in ("a b", "abc@gpu", "below", "user2", "user3"))
