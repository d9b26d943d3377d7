"""SchedMD's 24.11, built for Debian 12, whose own Slurm has no NVML plugin that installs."""

import shutil
import urllib.request

import pytest

from clustergen.sysroot.mirror import mirror_of
from tests.support.labs import cli, lab_for
from tests.support.sites import write_model

pytestmark = [pytest.mark.slow, pytest.mark.debian]
CHANGE = """
packages: {slurm: schedmd, folder: slurm-packages}
nodes: {gpu: {hosts: g1, gpus: [{type: a100, mig: {3g.40gb: 2}}, {type: a100}]}}
accounts: {a: {users: [user1]}}
rest_api: true
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Debian's archive has SchedMD's tarball unchanged."""
    folder = write_model(tmp_path_factory.mktemp("site"), CHANGE).parent
    url = f"{mirror_of('Debian')}pool/main/s/slurm-wlm/slurm-wlm_24.11.5.orig.tar.gz"
    urllib.request.urlretrieve(url, folder / "slurm.tar.gz")
    assert build(folder)["version"] == "24.11.5"
    return folder


def build(site):
    options = ("--source", "slurm.tar.gz", "--system", "debian-12", "-o", "slurm-packages")
    return cli("build-slurm", *options, "--json", cwd=site, expect=0).json


@pytest.fixture(scope="module")
def lab(site, tmp_path_factory):
    with lab_for(site, tmp_path_factory) as lab:
        yield lab


def test_the_same_thing_is_not_built_twice_and_a_damaged_copy_is_restored(site):
    (package,) = site.glob("slurm-packages/slurm-smd-slurmd_*")
    whole = package.read_bytes()
    package.write_bytes(whole[:100])
    assert not build(site)["compiled"] and package.read_bytes() == whole


def test_a_package_that_was_tampered_with_is_not_installed(site, lab, tmp_path):
    shutil.copytree(site / "slurm-packages", tmp_path / "copy")
    with (tmp_path / "copy/Packages").open("a") as index:
        index.write("Package: more\n")
    with lab.changed({"packages": {"folder": str(tmp_path / "copy")}}):
        outcome = lab.apply(expect=1)
    assert "package-source" in outcome.codes and outcome.json["changes"] == []


def test_a_lab_installed_from_it_runs_a_mig_job_under_autodetect(lab):
    assert lab.apply().findings == []
    assert lab.sh(". /etc/os-release; echo $VERSION_ID; sinfo --version").split() == [
        "12",
        "slurm",
        "24.11.5",
    ]
    assert lab.host("g1").file("/etc/slurm/gres.conf").contains("AutoDetect=nvml")
    assert lab.output(
        "user1", "srun --gres=gpu:3g.40gb:1 printenv CUDA_VISIBLE_DEVICES"
    ).startswith("MIG-")
    assert lab.output("user1", "srun --mpi=pmix printenv PMIX_RANK") == "0"
    assert lab.complaints() == ""


def test_pam_slurm_adopt_lets_in_only_a_user_with_a_job(lab):
    def logs_in():
        return cli("lab", "ssh", lab.folder, "g1", "--user", "user1", "--", "true").status == 0

    assert not logs_in()
    lab.start("user1", "")
    assert logs_in()


@pytest.mark.parametrize("port", [6820, 6821])
def test_slurmrestd_listens_only_where_the_model_says(port, lab):
    """SchedMD's unit has an address of its own."""
    lab.change({"rest_api": {"port": port}})
    assert lab.apply().findings == []
    listening = lab.sh("ss -Hltnp | awk '/slurmrestd/ {print $4}'")
    assert listening == f"127.0.0.1:{port}"


def test_a_second_run_changes_nothing(lab):
    assert lab.clustergen("plan").json["steps"] == []
    lab.assert_the_playbook_changes_nothing()


def test_the_hosts_say_what_to_build_for(site, lab):
    options = ("--source", site / "slurm.tar.gz", "-o", site / "slurm-packages", "--json")
    assert cli("build-slurm", lab.folder, *options, expect=0).json["system"] == "debian-12"
