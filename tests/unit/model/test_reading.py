"""Files as people really write and save them, and input past the limits."""

import codecs
import json
import shutil

import jsonschema
import pytest
import yaml

from clustergen import Cluster, Refused, check, load, render
from clustergen.model.dump import as_data, to_yaml
from tests.support.sites import BASE, INVENTORIES, SITES, TUTORIAL, in_little_memory

TEXT = (TUTORIAL / "cluster.yaml").read_text()
CSV = (INVENTORIES / "department/users.csv").read_text()


def loaded(folder, content):
    (folder / "cluster.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return load(folder)


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        f"# Université\n{TEXT}".encode("cp1252"),
        TEXT.replace("\n  ", "\n\xa0\xa0"),
        f"---\n{TEXT.rstrip()}",
        *(TEXT.replace("512G", size) for size in ("512GB", "512 GiB", "512g", "0.5T", "524288M")),
        *(TEXT.replace("7d ", f"{time} ") for time in ("7D", "168:00:00", "7-00:00:00", "1 week")),
        TEXT.replace("MaxArraySize: 1000", "MAXARRAYSIZE: 01000"),
        TEXT.replace("true", "Yes").replace('"24.11"', "24.11"),
    ],
    ids=range(20),
)
def test_another_spelling_renders_the_same_files(content, tmp_path):
    assert render(loaded(tmp_path, content)) == render(load(TUTORIAL))


def test_scalars_mean_what_was_typed(tmp_path):
    text = BASE.replace(
        "default: true", "max_time: 24:00:00, priority: 010, conf: {preemptmode: off}"
    )
    text += "accounts: {no: {users: [001, 24.10, null1]}}\nlicenses: {on: 010}"
    files = render(loaded(tmp_path, text))
    for setting in (
        "MaxTime=1-00:00:00",
        "PriorityJobFactor=10",
        "PreemptMode=OFF",
        "Licenses=on:10",
    ):
        assert setting in files["slurm.conf"].split()
    assert json.loads(files["accounts.json"])["default_accounts"] == {
        "001": "no",
        "24.10": "no",
        "null1": "no",
    }


def test_a_repeated_key_names_both_lines(tmp_path):
    with pytest.raises(Refused) as refusal:
        loaded(tmp_path, f"name: first\n{BASE}")
    (finding,) = refusal.value.findings
    assert (finding.code, finding.place.line) == ("repeated-key", 3) and "line 1" in finding.message


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + CSV.replace("\n", "\r\n").encode(),
        CSV.replace(",", ";").encode(),
        ("sep=;\n" + CSV.replace(",", ";")).encode(),
        CSV.replace(",", "\t").encode("utf-16"),
        (CSV.replace("user,account", "User Name, Account ") + ",,,\n\n").encode(),
        CSV.replace("\n", ',"Müller, A."\n').replace("yes", "TRUE").encode("cp1252"),
        ("Cluster users,,,\n,,,\n" + CSV).encode(),
        CSV.replace(",2,", ",2.0,").encode(),
    ],
    ids=[
        "bom",
        "semicolons",
        "sep",
        "unicode text",
        "headings",
        "more columns",
        "title",
        "decimal",
    ],
)
def test_a_csv_as_a_spreadsheet_saves_it(content, tmp_path):
    site = shutil.copytree(INVENTORIES / "department", tmp_path / "site")
    (site / "users.csv").write_bytes(content)
    assert load(site).accounts == load(INVENTORIES / "department").accounts
    assert load(site).accounts["vision"].users["user2"].shares == 2


@pytest.mark.parametrize(("cell", "shares"), [("2.5E+01", 25), ("2,00E+00", 2), ("1e3", 1000)])
def test_a_csv_column_that_is_formatted_as_scientific(cell, shares, tmp_path):
    site = shutil.copytree(INVENTORIES / "department", tmp_path / "site")
    (site / "users.csv").write_text(f"user;account;shares\nuser2;vision;{cell}\n")
    assert load(site).accounts["vision"].users["user2"].shares == shares


def test_a_mistake_is_placed_in_the_csv_or_the_included_file(tmp_path):
    site = shutil.copytree(INVENTORIES / "institute", tmp_path / "site")
    (site / "users.csv").write_text("user,account\nuser9,astro\nuser8,astroo\n")
    (site / "nodes/more.yaml").write_text(
        "users_file: ../users.csv\ninclude: ../cluster.yaml\nname: other\n"
    )
    assert {(f.code, f.place.file.rpartition("/")[2], f.place.line) for f in check(site)} == {
        ("unknown-account", "users.csv", 3),
        ("repeated-include", "more.yaml", 2),
        ("repeated-key", "more.yaml", 3),
    }


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASE.replace("g[1-2]", "g[1-65537]"), "65,536"),
        (BASE.replace("g[1-2]", "r[1-99999]n[1-99999]x[1-99999]"), "65,536"),
        (BASE.replace("nodes:\n", "nodes:\n  a: {hosts: 'a[1-65536]'}\n"), "65,536"),
        (BASE.replace("a100: 4", "a100: 99999999999"), "64"),
        (BASE + "#" * 9_000_000, "8 MiB"),
        ("a: " + "[" * 100_000 + "]" * 100_000, "nest"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "anchor"),
    ],
    ids=["nodes", "product", "sum", "gpus", "file", "nesting", "aliases", "recursion"],
)
def test_input_past_a_limit_is_refused_in_little_memory(text, words, tmp_path):
    (tmp_path / "cluster.yaml").write_text(text)
    assert words in in_little_memory("check", tmp_path, expect=1).out


@pytest.mark.parametrize("site", SITES)
def test_a_model_survives_being_written_out(site, tmp_path):
    cluster = load(INVENTORIES / site)
    assert loaded(tmp_path, to_yaml(as_data(cluster))) == cluster


def test_the_python_api_is_the_same_model():
    assert render(Cluster(**yaml.safe_load(TEXT))) == render(load(TUTORIAL))
    with pytest.raises(Refused, match="no-nodes"):
        render(Cluster(name="x", slurm={"version": "24.11"}, controllers=["head"]))


def test_the_schema_accepts_the_examples_and_no_misspelling(cli):
    validator = jsonschema.Draft202012Validator(cli("schema", expect=0).json)
    for site in SITES:
        validator.validate(yaml.safe_load((INVENTORIES / site / "cluster.yaml").read_text()))
    assert not validator.is_valid(yaml.safe_load(TEXT.replace("sockets:", "socket:")))


def test_a_model_built_in_python_keeps_what_was_set_and_names_places_by_path():
    data = yaml.safe_load(BASE.replace("default: true", "max_time: 30m, default_time: 10m"))
    assert "DefaultTime=00:10:00" in render(Cluster(**data))["slurm.conf"]
    data["partitions"]["main"]["nodes"] = "g9"
    assert check(Cluster(**data))[-1].place.file == "partitions.main.nodes"
