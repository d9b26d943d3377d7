"""The driver role: a change that rolls through stand-in packages, and Debian's real DKMS build."""

import pytest

from tests.support.changes import steps
from tests.support.labs import eventually, lab_for
from tests.support.repositories import publish, stand_in, upload
from tests.support.sites import INVENTORIES, write_model

pytestmark = pytest.mark.slow
NEW = "570.86.15"
# The simulated machine reads its description when it boots, so the module changes only then.
POSTINST = f"""#!/bin/sh -e
test ! -e /etc/break-the-build
sed -i 's/"driver": "[0-9.]*"/"driver": "{NEW}"/' /etc/simulated/machine.json
"""
DKMS = f"#!/bin/sh\necho nvidia/{NEW}, $(uname -r), x86_64: installed\n"


class TestRolling:
    @pytest.fixture(scope="class")
    @classmethod
    def lab(cls, tmp_path_factory):
        change = "{nodes: {gpu: {hosts: 'g[1-3]'}}, accounting: false, ssh: {user: admin}}"
        model, folder = (
            write_model(tmp_path_factory.mktemp("site"), change),
            tmp_path_factory.mktemp("debs"),
        )
        with lab_for(model, tmp_path_factory, "--preinstall") as lab:
            files = {"DEBIAN/postinst": POSTINST, "usr/sbin/dkms": DKMS}
            stand_in(folder, "nvidia-kernel-dkms", f"{NEW}-1", files=files)
            for name in ("driver-cuda", "modprobe", "persistenced"):
                stand_in(folder, f"nvidia-{name}", f"{NEW}-1")
            stand_in(folder, "cuda-toolkit-12-8", "12.8.1-1")
            stand_in(folder, f"linux-headers-{lab.sh('uname -r')}", "1")
            stand_in(folder, "nvidia-container-toolkit", "1.17.8-1")
            lab.apply()
            lab.change({"packages": {"repositories": {"nvidia": publish(lab, "head", folder)}}})
            upload(lab, "g1", {".": folder}, "/srv/own")
            lab.sh("dpkg --install /srv/own/*container* /srv/own/linux-headers*", "g1")
            lab.sh("apt-mark hold nvidia-container-toolkit linux-headers-$(uname -r)", "g1")
            yield lab

    def versions(self, lab):
        return [
            lab.sh("grep -Eo '[0-9]{3}[0-9.]+' /proc/driver/nvidia/version", f"g{n}")[:3]
            for n in "123"
        ]

    def test_what_no_repository_has_is_named_before_anything_changes(self, lab):
        with lab.changed("driver: 565"):
            outcome = lab.apply("--nodes", "g1", expect=1)
        assert NEW in outcome.only("package-source")["message"] and outcome.json["changes"] == []

    def test_it_stops_for_a_job_and_for_consent_to_reboot(self, lab):
        lab.job_id = lab.start("admin", "-w g1", "until test -e ~/go; do sleep 0.2; done")
        lab.change("driver: {version: 570, cuda: '12.8'}")
        refusal = lab.apply(expect=1)
        assert steps(refusal)["g[1-3]: driver 550.163.01 proprietary -> 570, in batches"][
            "jobs"
        ] == [lab.job_id]
        assert lab.apply("--drain", expect=1).only("reboot-needed")["nodes"] == ["g2"]
        assert [lab.node(f"g{n}") for n in "123"] == ["mixed", "drained", "idle"]
        assert self.versions(lab) == ["550"] * 3

    def test_it_stops_at_the_first_failure(self, lab):
        lab.sh("touch /etc/break-the-build", "g3")
        assert lab.apply("--drain", "--reboot", expect=1).only("package-source")["nodes"] == ["g3"]
        assert [lab.node(f"g{n}") for n in "123"] == ["mixed", "idle", "drained"]
        assert self.versions(lab) == ["550", "570", "550"]

    def test_a_later_run_carries_on_and_waits_for_the_job(self, lab):
        lab.sh("rm /etc/break-the-build", "g3")
        lab.sh(
            "systemd-run sh -c 'until sinfo -h -n g1 -o %T | grep -q drain; do sleep 1; done; touch /home/admin/go'"
        )
        assert lab.apply("--drain", "--reboot").findings == []
        assert self.versions(lab) == ["570"] * 3 and lab.job(lab.job_id) == "COMPLETED"
        eventually(lambda: lab.sh("sinfo -h -o %T") == "idle")
        the_sites = {"nvidia-container-toolkit", f"linux-headers-{lab.sh('uname -r')}"}
        assert {"nvidia-kernel-dkms", "nvidia-driver-cuda", *the_sites} <= set(
            lab.sh("apt-mark showhold", "g1").split()
        )
        assert lab.host("g1").package("cuda-toolkit-12-8").is_installed
        assert lab.clustergen("plan", "--exit-code").json["steps"] == []
        lab.assert_the_playbook_changes_nothing()


def test_debians_driver_is_built_by_dkms_in_place_of_the_other_kind(tmp_path_factory, tmp_path):
    with lab_for(INVENTORIES / "single-server", tmp_path_factory, "--preinstall") as lab:
        lab.sh("dpkg --remove simulated-nvidia && simulate break driver-missing")
        stand_in(tmp_path, "nvidia-open-kernel-dkms", "535.1-1")
        upload(lab, "gpubox", {".": tmp_path}, "/srv/old")
        lab.sh("dpkg --install /srv/old/*.deb")
        lab.change("driver: {version: 550, modules: proprietary}")
        assert "kernel-headers" in lab.apply(expect=1).codes  # the kernel is the test machine's
        kernel = lab.sh(
            "apt-get -qq update; apt-cache depends linux-headers-$(dpkg --print-architecture) | sed -n 's/.*Depends: linux-headers-//p'"
        )
        uname = f'#!/bin/sh\n[ "$1" = -r ] && echo {kernel} || exec /usr/bin/uname "$@"'
        lab.sh(f"echo '{uname}' > /usr/local/bin/uname; chmod +x /usr/local/bin/uname")
        # A container cannot load the module, which is how a node looks before its reboot.
        assert lab.apply(expect=1).codes == {"reboot-needed"}
        built = lab.sh("dkms status")
        assert not lab.head.package("nvidia-open-kernel-dkms").is_installed
        assert "current/550." in built and kernel in built and built.endswith("installed")
        assert "nvidia" in lab.sh(f"ls /lib/modules/{kernel}/updates/dkms")
        assert {"nvidia-kernel-dkms", "libcuda1", "libnvidia-ml1"} <= set(
            lab.sh("apt-mark showhold").split()
        )
        assert lab.head.file("/etc/modprobe.d/clustergen-nouveau.conf").contains(
            "blacklist nouveau"
        )
