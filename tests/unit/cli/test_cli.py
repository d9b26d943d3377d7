import os
import subprocess
import sys
import zipfile

import pytest
import typer.main

from clustergen.cli import application
from tests.support.sites import ROOT, TUTORIAL, write_model


def test_the_starter_passes_and_is_never_written_over(tmp_path, cli):
    cli("init", tmp_path / "site", expect=0)
    assert cli("check", "--json", cwd=tmp_path / "site", expect=0).findings == []
    assert cli("init", tmp_path / "site", "--json", expect=1).codes == {"would-overwrite"}


def test_a_folder_with_no_model_says_how_to_get_one(tmp_path, cli):
    finding = cli("check", "--json", cwd=tmp_path, expect=2).only("unreadable-file")
    assert "clustergen init" in finding["fix"]


def test_a_finding_reads_as_place_cause_and_fix(tmp_path, cli):
    write_model(tmp_path, "partitions: {main: {nodes: 'g[1-3]'}}")
    assert cli("check", cwd=tmp_path, expect=1).out.splitlines()[:2] == [
        'cluster.yaml:16: error[unknown-node]: partition "main" names g3, which no node group defines',
        "  fix: add g3 to a group under nodes, or remove it here",
    ]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["check", "nowhere"], "unreadable-file"),
        (["validate", TUTORIAL, "--capture", "gpu01=nowhere"], "unreadable-file"),
        (["validate", TUTORIAL, "--capture", "gpu01"], "bad-usage"),
        (["validate", TUTORIAL, "--capture", f"gpu09={TUTORIAL}/gpu01.xml"], "unknown-node"),
        (["validate", TUTORIAL, "--local", "--capture", "a=b"], "bad-usage"),
        (["validate", TUTORIAL, "--local", "--as", "controller01"], "unknown-node"),
        (["lab", "mend", "nowhere", "gpu01"], "lab-not-up"),
    ],
)
def test_wrong_usage_exits_2_with_a_finding(arguments, code, cli):
    assert cli(*arguments, "--json", expect=2).codes == {code}


def test_the_lab_names_what_is_missing(monkeypatch):
    from clustergen.lab import requirements

    monkeypatch.setattr(requirements.shutil, "which", lambda name, path: name != "mmdebstrap")
    assert "mmdebstrap" in requirements.missing()[0].fix


def test_help_loads_none_of_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "clustergen", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports and not any(
        name in imports for name in ("pydantic", "jinja2", "ansible")
    )


def test_the_schema_has_its_defaults_as_they_are_written(cli):
    outcome = cli("schema", expect=0)
    assert (outcome.json["$defs"]["Backup"]["properties"]["every"]["default"], outcome.err) == (
        "1d",
        "",
    )


def test_every_help_has_an_example():
    root = typer.main.get_command(application())
    commands = [root, *root.commands.values(), *root.commands["lab"].commands.values()]
    assert [command.name for command in commands if "Example: " not in command.help] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["render", "resume", "reboot", "repair", "restore", "report", "replay"]),
        ("apply --accept-a", ["--accept-access-loss"]),
        ("lab w", ["wipe"]),
    ],
)
def test_bash_completes_commands_and_options(typed, offered, cli):
    asked = {"_CLUSTERGEN_COMPLETE": "complete_bash", "COMP_WORDS": f"clustergen {typed}"}
    asked["COMP_CWORD"] = str(len(typed.split()))
    assert cli(env={**os.environ, **asked}).out.split() == offered


def test_the_wheel_alone_renders_everything(tmp_path, cli):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    where = subprocess.run(
        [sys.executable, "-c", "import clustergen; print(clustergen.__file__)"],
        cwd=tmp_path / "site",
        capture_output=True,
        text=True,
    )
    assert where.stdout.startswith(str(tmp_path))
    cli("render", TUTORIAL, "-o", tmp_path / "wheel", cwd=tmp_path / "site", expect=0)
    cli("guide", TUTORIAL, cwd=tmp_path / "site", expect=0)
    cli("init", tmp_path / "new", cwd=tmp_path / "site", expect=0)
    cli("render", TUTORIAL, "-o", tmp_path / "checkout", expect=0)
    manifests = [
        (tmp_path / name / ".clustergen-files.json").read_text() for name in ("wheel", "checkout")
    ]
    assert manifests[0] == manifests[1] and "roles/slurmd/tasks/main.yml" in manifests[0]
    assert (tmp_path / "site/clustergen/lab/host/nvml.c").exists()
