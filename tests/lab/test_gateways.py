"""ClusterShell's gateways and hosts that hang, on the benchmark's many nodes behind one sshd."""

import pytest

from benchmarks.many_hosts import many_hosts
from tests.support.repositories import upload

pytestmark = [pytest.mark.slow, pytest.mark.debian]
GATEWAY = "ssh: {gateways: head, fanout: 4, host_keys: accept-new}"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with many_hosts(tmp_path_factory.mktemp("many"), 11) as lab:
        yield lab


def logins_from(lab, address):
    return lab.sh("journalctl -o cat -u ssh", "g0001").count(
        f"Accepted publickey for root from {address} "
    )


def test_a_hung_host_is_tried_once_in_an_apply(lab, tmp_path):
    with lab.hung(["g0005", "g0009"], log=tmp_path / "tries"):
        finding = lab.apply(expect=1).only("host-unreachable")
    assert (
        finding["nodes"] == sorted((tmp_path / "tries").read_text().split()) == ["g0005", "g0009"]
    )


def test_where_the_gateway_fails_the_nodes_are_asked_directly(lab):
    lab.change(GATEWAY)
    outcome = lab.clustergen("validate")
    assert "No module named 'ClusterShell'" in outcome.only("gateway-failed")["message"]
    assert outcome.json["nodes"] == lab.hosts[1:]
    lab.sh("apt-get -qq update && apt-get -qq install python3-clustershell")
    assert "Permission denied" in lab.clustergen("validate").only("gateway-failed")["message"]


def test_a_change_goes_through_the_gateway(lab):
    upload(lab, "head", {"id_ed25519": lab.folder / "keys/id"}, "/root/.ssh")
    before = logins_from(lab, lab.address("head"))
    lab.change("partitions: {main: {max_time: 5h}}")
    assert lab.apply().findings == []
    assert logins_from(lab, lab.address("head")) - before == 3 * 10  # to plan, write and keep
    assert lab.sh("sinfo -h -o %l") == "5:00:00"
    assert lab.clustergen("plan", "--exit-code").json["steps"] == []
