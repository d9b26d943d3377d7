"""Ubuntu's driver packages as stand-ins, through real apt, on Debian hosts that pass for Ubuntu."""

import pytest

from tests.support import packaging
from tests.support.labs import lab_for
from tests.support.repositories import publish
from tests.support.sites import write_model

pytestmark = pytest.mark.debian
KERNEL = "6.8.0-90-generic"
CHANGE = """
accounting: false
nodes:
  gpu: {hosts: v1, gpus: {v100: 2}}
  hgx: {hosts: b1, cpus: 4, memory: 8G, gpus: {b200: 2}, nvswitch: true}
partitions: {main: {nodes: [gpu, hgx]}}
"""
SECURE_BOOT = (
    "mount -t tmpfs none /sys/firmware; mkdir -p /sys/firmware/efi/efivars; printf '\\6\\0\\0\\0\\1'"
    " > /sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
)


@pytest.fixture(
    scope="module",
    params=[("24.04", "noble"), pytest.param(("22.04", "jammy"), marks=pytest.mark.slow)],
    ids="-".join,
)
def lab(request, tmp_path_factory):
    (version, suite), folder = request.param, tmp_path_factory.mktemp("debs")
    model = write_model(tmp_path_factory.mktemp("site"), CHANGE)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        packaging.ubuntu_drivers(folder, suite, KERNEL)
        archive = publish(lab, "head", folder)
        for host in lab.hosts:
            packaging.become(lab, host, "ubuntu", version, KERNEL)
            lab.sh(f"echo deb [trusted=yes] {archive['url']} ./ > /etc/apt/sources.list", host)
        lab.sh(
            f"apt-get -qq update; apt-get -qq install linux-image-generic-hwe-22.04; {SECURE_BOOT}",
            "b1",
        )
        yield lab


@pytest.fixture(scope="module")
def first_apply(lab):
    return lab.apply()


def installed(lab, host):
    listing = lab.sh("dpkg-query --show -f '${db:Status-Status} ${Package}\\n'", host)
    return {line.split()[1] for line in listing.splitlines() if line.startswith("installed")}


def loaded(lab, host):
    return " ".join(lab.sh("cat /proc/driver/nvidia/version", host).split()[3:-1])


@pytest.mark.slow
@pytest.mark.parametrize("branch", [550, 570])
def test_a_transitional_branch_is_refused_before_anything_changes(branch, lab):
    with lab.changed({"nodes": {"gpu": {"driver": branch}}}):
        outcome = lab.apply(expect=1)
    finding = outcome.only("package-source")
    assert "is a transitional package, and would install 580." in finding["message"]
    assert (finding["nodes"], outcome.json["changes"]) == (["v1"], [])


def test_each_card_gets_its_driver(lab, first_apply):
    assert first_apply.findings == []
    assert loaded(lab, "v1") == "Kernel Module 580.126.20"
    assert loaded(lab, "b1") == "Open Kernel Module 580.126.20"
    assert {"nvidia-dkms-580-server", f"linux-headers-{KERNEL}"} <= installed(lab, "v1")
    assert "nvidia-utils-580-server" in lab.sh("apt-mark showhold", "v1")


def test_secure_boot_gets_the_signed_modules_that_follow_its_kernel(lab, first_apply):
    signed = {
        f"linux-modules-nvidia-580-server-open-{end}" for end in (KERNEL, "generic-hwe-22.04")
    }
    assert signed <= installed(lab, "b1") and "dkms" not in installed(lab, "b1")


def test_nvlink_5_gets_fabric_manager_and_nvlsm(lab, first_apply):
    assert {"nvidia-fabricmanager-580", "nvlsm", "infiniband-diags"} <= installed(lab, "b1")
    assert lab.host("b1").service("nvidia-fabricmanager").is_running
    assert "modprobe ib_umad" in lab.sh("cat /run/modules.log", "b1")
    assert "nvlsm" not in installed(lab, "v1")


def test_persistence_mode_is_on_and_stays_on(lab, first_apply):
    assert " --persistence-mode " in lab.sh("cat /run/persistenced.options", "v1")
    service = lab.host("v1").service("nvidia-persistenced")
    assert (
        service.is_running and lab.sh("systemctl is-enabled nvidia-persistenced", "v1") == "enabled"
    )


@pytest.mark.slow
def test_a_second_run_changes_nothing(lab, first_apply):
    assert lab.clustergen("plan").json["steps"] == []
    lab.assert_the_playbook_changes_nothing()


@pytest.mark.slow
def test_another_branch_replaces_the_held_one_and_peermem_comes_back(lab, first_apply):
    lab.sh("mount -t tmpfs none /sys/module; mkdir /sys/module/nvidia_peermem", "v1")
    lab.change("nodes: {gpu: {driver: 535}, hgx: {driver: 595}}")
    assert lab.apply("--drain").findings == []
    assert [loaded(lab, host).split()[-1] for host in ("v1", "b1")] == ["535.288.01", "595.58.03"]
    assert [name for name in installed(lab, "v1") if "580" in name and "firmware" not in name] == []
    steps = lab.sh("cat /run/modules.log", "v1").splitlines()
    assert (
        steps.index("rmmod nvidia_peermem")
        < len(steps) - 1
        == steps.index("modprobe nvidia_peermem")
    )
    assert lab.clustergen("plan").json["steps"] == []
