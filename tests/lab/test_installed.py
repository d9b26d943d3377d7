"""The manual's first steps as a new admin takes them: not root, and with no checkout at hand.

The admin works on the lab's controller, which reaches no package index. This machine fetches the
dependencies, so its Python must be the release that the lab's Debian has.
"""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support.labs import lab_for
from tests.support.repositories import upload
from tests.support.sites import ROOT, write_model

pytestmark = [pytest.mark.slow, pytest.mark.debian]
RELEASE = {(3, 11): "22.05", (3, 13): "24.11"}.get(sys.version_info[:2])
MODEL = "{nodes: {gpu: {hosts: g1}}, ssh: {user: admin}, accounts: {a: {users: [admin]}}}"
SOURCES = {"wheel": "/srv/wheels/clustergen-*.whl", "git": "git+file:///home/admin/clustergen.git"}


def as_admin(lab, command, venv="wheel"):
    script = f"export PATH=~/{venv}/bin:$PATH PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/wheels; {command}"
    return lab.head.run(f"runuser -l admin -c {shlex.quote(script)}")


def succeeds(lab, command, venv="wheel"):
    result = as_admin(lab, command, venv)
    assert result.rc == 0, result.stdout[-1500:] + result.stderr[-1500:]
    return result.stdout


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not RELEASE:
        pytest.skip("no Debian has this machine's release of Python")
    here = tmp_path_factory.mktemp("admin")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", here / "wheels"]
    subprocess.run([*pip, ROOT, "hatchling"], check=True)
    subprocess.run(["git", "clone", "--quiet", "--bare", ROOT, here / "git"], check=True)
    model = write_model(here / "site", MODEL)
    with lab_for(model, tmp_path_factory, "--preinstall", "--slurm-version", RELEASE) as lab:
        lab.sh("apt-get -qq update && apt-get -qq install --no-install-recommends python3-venv git")
        upload(lab, "head", {"wheels": here / "wheels"}, "/srv")
        own = {"clustergen.git": here / "git", ".ssh/id_ed25519": lab.folder / "keys/id"}
        with lab.changed("ssh: {config: DROP}"):
            upload(lab, "head", {**own, "edited.yaml": lab.model}, "/home/admin")
        lab.sh(f"chown -R admin: /home/admin; echo {lab.address('g1')} g1 >> /etc/hosts")
        yield lab


@pytest.mark.parametrize("source", SOURCES)
def test_it_installs_and_works_offline(lab, source):
    succeeds(lab, f"python3 -m venv {source} && {source}/bin/pip install --quiet {SOURCES[source]}")
    steps = f"clustergen init {source}-site && cd {source}-site && clustergen check && clustergen render -o out"
    assert "passes on Slurm" in succeeds(lab, steps, source)


def test_both_installs_have_the_same_files(lab):
    """So what test_manual.py shows for the wheel holds for a git URL too."""
    package = "lib/python3*/site-packages/clustergen"
    succeeds(lab, f"diff -rq --exclude=__pycache__ wheel/{package} git/{package}")


def test_unknown_host_keys_are_explained(lab):
    result = as_admin(lab, "mkdir ml && cp edited.yaml ml/cluster.yaml && cd ml && clustergen plan")
    assert result.rc == 1 and "ssh.host_keys: accept-new" in result.stdout, result.stdout


def test_one_install_sets_the_cluster_up_and_the_other_finds_nothing_to_change(lab):
    succeeds(lab, "sed -i 's/^ssh:/&\\n  host_keys: accept-new/' ml/cluster.yaml")
    assert "test is validated" in succeeds(lab, "cd ml && clustergen apply --yes")
    assert succeeds(lab, "srun --gres=gpu:1 nvidia-smi -L").count("Simulated") == 1
    assert succeeds(lab, "cd ml && clustergen plan --exit-code", "git") == "nothing to change\n"
    for command in (
        "status",
        "validate",
        "drain g1 --reason fan",
        "resume g1",
        "backup -o ~/kept",
        "report",
        "why admin",
        "history",
        "guide",
    ):
        succeeds(lab, f"cd ml && clustergen {command}", "git")


def test_a_change_is_reviewed_with_no_host_and_then_applied_and_rolled_back(lab):
    """The review is the block of commands in docs/production.md."""
    page = (ROOT / "docs/production.md").read_text()
    (review,) = re.findall(r"(?ms)^```sh\n(.*?)^```", page)
    commit = "git add cluster.yaml && git -c user.name=admin -c user.email=admin@test commit -qm ml"
    succeeds(lab, f"cd ml && git init -qb main && {commit} && git clone -q . ~/pull-request")
    succeeds(lab, "sed -i 's/^  a:$/&\\n    shares: 7/' pull-request/cluster.yaml")
    assert "account a: " in succeeds(lab, f"cd pull-request; set -e\n{review}")
    shares = "sacctmgr -nP show association account=a user= format=share"
    succeeds(lab, "cd pull-request && clustergen apply --yes")
    assert succeeds(lab, shares).split()[0] == "7"
    assert as_admin(lab, "cd ml && clustergen plan --exit-code").rc == 3
    succeeds(lab, "cd pull-request && clustergen rollback --yes")
    assert succeeds(lab, shares).split()[0] == "1"


def test_the_checklist_before_production_passes(lab):
    for command in ("validate --jobs", "plan --exit-code", "rotate-key munge --yes"):
        succeeds(lab, f"cd ml && clustergen {command}")


def test_the_lab_says_that_it_needs_root(lab):
    result = as_admin(lab, "clustergen lab up ml -o rehearsal")
    assert result.rc == 1 and "the lab needs root" in result.stdout
