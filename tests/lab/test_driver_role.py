import pytest

from tests.support.labs import lab_for
from tests.support.sites import INVENTORIES


@pytest.mark.slow
def test_a_node_with_no_driver_gets_debians_built_by_dkms(tmp_path_factory):
    with lab_for(INVENTORIES / "single-server", tmp_path_factory, "--preinstall") as lab:
        lab.sh("dpkg --remove simulated-nvidia")
        # A container cannot load the module, which is how a node looks before its reboot.
        assert lab.apply(expect=1).codes == {"reboot-needed"}
        assert lab.sh("dkms status").endswith("installed")
        assert lab.head.file("/etc/modprobe.d/clustergen-nouveau.conf").contains(
            "blacklist nouveau"
        )
