"""`reboot --run` and `--if-needed`. The hosts share one kernel, so a new one is an empty file."""

import pytest

from tests.support.labs import cli, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow
NEW_KERNEL = "mkdir -p /boot; touch /boot/vmlinuz-99.1"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), "accounts: {a: {users: [user1]}}")
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.apply()
        yield lab


def reboot(lab, *options, expect=0):
    return cli("reboot", "g[1-2]", "--cluster", lab.folder, "--json", *options, expect=expect)


def states(lab):
    return [lab.node(name) for name in ("g1", "g2")]


def test_the_command_waits_for_the_job_and_only_a_node_in_need_reboots(lab):
    assert reboot(lab, "--if-needed").json["nodes"] == []
    job = lab.start("user1", "-w g1", "sleep 8; touch /home/user1/ended")
    command = (
        "test $(hostname) = g2 || { test -e /home/user1/ended && touch /run/reboot-required; }"
    )
    assert reboot(lab, "--if-needed", "--batch", 2, "--run", command).json["nodes"] == ["g1"]
    assert states(lab) == ["idle", "idle"] and lab.job(job) == "COMPLETED"


def test_a_command_that_fails_stops_the_roll(lab):
    outcome = reboot(lab, "--run", "hostname >> /home/ran; echo no mirror >&2; exit 7", expect=1)
    assert outcome.only("command-failed")["message"].endswith("status 7: no mirror")
    assert (lab.sh("cat /home/ran"), states(lab)) == ("g1", ["drained", "idle"])
    cli("resume", "g1", "--cluster", lab.folder, expect=0)


def test_a_kernel_without_the_driver_is_not_booted(lab):
    assert reboot(lab, "--run", NEW_KERNEL, expect=1).only("driver-not-built")["nodes"] == ["g1"]
    assert states(lab) == ["drained", "idle"]
    cli("resume", "g1", "--cluster", lab.folder, expect=0)
    assert reboot(lab, expect=1).json["nodes"] == [] and states(lab) == ["idle", "idle"]
    lab.sh(
        "echo dkms/nvidia-current-uvm.ko.xz: | install -D /dev/stdin /lib/modules/99.1/modules.dep",
        "g1",
    )
    assert reboot(lab, "--if-needed").json["nodes"] == ["g1"] and states(lab) == ["idle", "idle"]
