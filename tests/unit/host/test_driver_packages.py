"""Which packages a host gets for its cards, and that each name has an origin in its packaging."""

import pytest

from clustergen import catalog
from clustergen.findings import Refused
from clustergen.host.hardware.driver import driver_packages, kernels
from clustergen.host.spec.driver import DriverSpec
from clustergen.host.system import distribution
from clustergen.model.loader import open_site
from clustergen.rendering import collection
from clustergen.rendering.roles import base
from clustergen.rendering.roles.packages import slurm_packages
from tests.support import packaging
from tests.support.sites import ROOT, write_model

DEBIAN, UBUNTU, ROCKY = (
    f'ID={name}\nVERSION_ID="{version}"'
    for name, version in (("debian", 13), ("ubuntu", "24.04"), ("rocky", "9.6"))
)
RPMS = ("kmod-nvidia-latest-dkms", "nvidia-driver-cuda", "nvidia-persistenced", "nvidia-modprobe")
DEBS = ("nvidia-smi", "nvidia-kernel-dkms", "libcuda1", "nvidia-modprobe", "nvidia-persistenced")


class Offers(dict):
    there = ()

    def offered(self, name):
        return self.get(name, ["1"] if "headers" in name or "-devel" in name else [])

    def installed(self, names):
        return {name: "1" for name in self.there if name in names or names == ["linux-image-*"]}

    def would_bring(self, wanted):
        return {name: version for name, version in wanted.items() if version}


@pytest.fixture
def host(monkeypatch):
    def become(os_release, kernel="6.8.0-90-generic", secure_boot=False, enrolled=False):
        monkeypatch.setattr(distribution, "current", lambda: distribution.identify(os_release))
        monkeypatch.setattr(kernels, "running", lambda: kernel)
        monkeypatch.setattr(kernels, "has_secure_boot", lambda: secure_boot)
        monkeypatch.setattr(kernels, "trusts_dkms", lambda: enrolled)

    return become


def wanted_for(card, tmp_path):
    site = open_site(write_model(tmp_path, {"nodes": {"gpu": {"gpus": {card: 1}}}}))
    (wanted,) = base.drivers(site, ["g1"])
    return wanted


def test_the_date_that_is_the_version_of_debians_common_package_is_no_other_branch(host):
    host(DEBIAN)
    offers = Offers(dict.fromkeys(DEBS, ("550.163.01-2",)))
    offers.would_bring = lambda wanted: {"nvidia-kernel-common": "20240109+1"}
    assert driver_packages.for_driver(offers, DriverSpec("550")).version == "550.163.01"


@pytest.mark.parametrize(("card", "version"), [("v100", "580.65.06"), ("a100", "595.1.01")])
def test_with_no_version_a_card_gets_the_newest_that_runs_it(card, version, host, tmp_path):
    host(ROCKY)
    offers = Offers(dict.fromkeys(RPMS, ("595.1.01-1.el9", "580.65.06-1.el9", "570.1.01-1.el9")))
    choice = driver_packages.for_driver(offers, wanted_for(card, tmp_path))
    assert {name: v for name, v in choice.packages.items() if v} == dict.fromkeys(
        RPMS, f"{version}-1.el9"
    )


@pytest.mark.parametrize(("card", "need"), [("rtx5090", "570 or later"), ("k80", "up to 470")])
def test_debians_own_driver_is_not_installed_for_a_card_that_it_cannot_run(
    card, need, host, tmp_path
):
    host(DEBIAN)
    offers = Offers(dict.fromkeys((*DEBS, "nvidia-open-kernel-dkms"), ("550.163.01-2",)))
    with pytest.raises(Refused, match=f"of branch {need}, which these GPUs need; on offer: 550"):
        driver_packages.for_driver(offers, wanted_for(card, tmp_path))


def test_a_kernel_with_large_pages_has_headers_of_its_own(host):
    host(ROCKY, "5.14.0-503.el9.aarch64+64k")
    choice = driver_packages.for_driver(Offers(dict.fromkeys(RPMS, ("580.1-1",))), DriverSpec())
    assert {"kernel-64k-devel-5.14.0-503.el9.aarch64", "kernel-64k-devel-matched"} < set(
        choice.packages
    )


@pytest.mark.parametrize(
    ("kernel", "images", "flavours"),
    [
        ("6.8.0-90-generic", ["6.8.0-90-generic", "generic-hwe-22.04"], ["generic-hwe-22.04"]),
        ("6.8.0-90-generic", ["virtual"], ["generic"]),
        ("6.8.0-1010-nvidia", ["generic"], ["nvidia"]),
        ("6.12.57+deb13-cloud-amd64", [], ["cloud-amd64"]),
    ],
)
def test_the_packages_that_follow_the_kernel(kernel, images, flavours):
    offers = Offers()
    offers.there = [f"linux-image-{name}" for name in images]
    assert kernels.flavours(offers, kernel) == flavours


def test_fabric_manager_comes_at_the_drivers_version_or_not_at_all(host):
    host(DEBIAN)
    offers = Offers({"nvidia-fabricmanager-550": ["550.90.07-1", "550.54.15-1"]})
    assert driver_packages.for_fabric_manager(offers, "550.54.15") == {
        "nvidia-fabricmanager-550": "550.54.15-1"
    }
    with pytest.raises(Refused, match=r"Fabric Manager 550\.54\.1,.*on offer: 550\.54\.15"):
        driver_packages.for_fabric_manager(offers, "550.54.1")


@pytest.mark.parametrize(
    "system", [DEBIAN, UBUNTU], ids=["no signed modules", "none for this kernel"]
)
def test_under_secure_boot_dkms_builds_only_with_an_enrolled_key(system, host):
    ubuntus = (f"nvidia-{part}-580-server" for part in ("headless", "dkms", "utils"))
    offers = Offers(dict.fromkeys((*DEBS, *ubuntus), ("580.1-1",)))
    host(system, secure_boot=True)
    with pytest.raises(Refused, match="secure-boot"):
        driver_packages.for_driver(offers, DriverSpec())
    host(system, secure_boot=True, enrolled=True)
    assert not driver_packages.for_driver(offers, DriverSpec()).is_signed


def test_the_catalogue_agrees_with_nvidias_lists_for_the_open_modules():
    for row in packaging.table("open-modules"):
        (support,) = catalog.support_for(row["name"])
        assert support.first <= int(row["tag"][:3]), row
        assert support.last is None and support.modules != "proprietary", row


@pytest.mark.parametrize(
    ("system", "os_release", "name"), [("ubuntu", UBUNTU, "Ubuntu"), ("el-9", ROCKY, "RedHat")]
)
def test_each_name_that_we_use_has_an_origin(system, os_release, name):
    facts, values = packaging.facts(system), distribution.identify(os_release).values
    used = {
        word for key, text in values["driver"].items() if key != "branches" for word in text.split()
    }
    used |= set(collection.role_variables("nvidia_driver", name)["__nvidia_driver_hold_tools"])
    used |= {
        n for builds in slurm_packages()[name].values() for names in builds.values() for n in names
    }
    paths = [path for about in facts["packages"].values() for path in about.get("paths", ())]
    units = [unit for about in facts["packages"].values() for unit in about.get("units", ())]
    for role in (path.parents[1].name for path in ROOT.glob(f"roles/*/vars/{name}.yml")):
        for variable, value in collection.role_variables(role, name).items():
            used |= set(value) if variable.endswith("_packages") else set()
            assert (
                not variable.endswith("_file")
                or value in paths
                or value.rpartition("/")[0] in paths
            )
            assert not variable.endswith("_unit") or value in units
    assert used - set(facts["packages"]) == set()
    assert {about["origin"] for about in facts["packages"].values()} <= set(facts["origins"])
