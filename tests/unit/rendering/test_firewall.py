"""What the firewall lets in, what `check` refuses of it, and which ways preflight tries."""

import ipaddress
import random
import socket
from xml.etree import ElementTree

import pytest

from clustergen import check, load, render
from clustergen.deploy.port_check import ways
from clustergen.host.probes.connections import obstacles
from clustergen.host.services.firewall import rules_of
from clustergen.model.loader import open_site
from clustergen.model.lowering.ports import trusted_networks
from clustergen.rendering.desired import desired_state
from tests.support.sites import write_model

ADDRESSES = "addresses: {head: 10.0.0.1, 'g[1-2]': '10.0.0.[2-3]'}\n"


def test_the_rules_have_the_models_ports_and_addresses(tmp_path):
    change = "firewall: {networks: ['fd00::/64']}\nslurm: {conf: {SlurmctldPort: 7000-7003}}"
    files = render(load(write_model(tmp_path, ADDRESSES + change)))
    policy = ElementTree.fromstring(files["firewalld.xml"])
    ports = [port.get("port") for port in policy.iter("port")]
    sources = [source.get("address") for source in policy.iter("source")]
    assert ports == ["3306", "6818", "6819", "7000-7003", "61000-64999"]
    assert sources == ["10.0.0.1/32", "10.0.0.2/31", "fd00::/64"]
    assert all(f" {word} " in files["firewall.nft"] for word in (*ports, *sources))
    assert "SrunPortRange=61000-64999" in files["slurm.conf"]


def test_a_model_that_does_not_ask_has_none_of_it(tmp_path):
    files = render(load(write_model(tmp_path, ADDRESSES)))
    assert "SrunPortRange" not in files["slurm.conf"] and "firewall.nft" not in files


@pytest.mark.parametrize("seed", range(5))
def test_exactly_the_clusters_addresses_are_let_in(seed, tmp_path):
    own = [f"10.0.0.{n}" for n in random.Random(seed).sample(range(256), 100)]
    addresses = dict(zip(["head", *(f"g{n}" for n in range(1, 100))], own, strict=True))
    change = {"nodes": {"gpu": {"hosts": "g[1-99]"}}, "addresses": addresses, "firewall": True}
    networks = map(ipaddress.ip_network, trusted_networks(load(write_model(tmp_path, change))))
    assert sorted(str(address) for network in networks for address in network) == sorted(own)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("firewall: true", "IP addresses of head,g[1-2]"),
        ("firewall: true\naddresses: {head: 10.0.0.1, 'g[1-2]': 'n[1-2].example'}", "of g[1-2]"),
        ("firewall: {networks: 10.0.0.5/24}", "10.0.0.0/24"),
        ("firewall: {networks: 0.0.0.0/0}", "every address"),
        ("firewall: {networks: '10.0.0.1;flush'}", "not a network"),
        (f"{ADDRESSES}firewall: true\nssh: {{port: 62222}}", "the ports of srun include 62222"),
        (f"{ADDRESSES}firewall: true\nslurm: {{conf: {{SrunPortRange: null}}}}", "any port"),
    ],
)
def test_a_firewall_that_would_shut_someone_out(change, words, tmp_path):
    (finding,) = check(write_model(tmp_path, change))
    assert finding.severity == "error" and finding.place and words in str(finding)


def test_the_ways_to_try_grow_with_the_hosts_and_not_with_their_pairs(tmp_path):
    desired = desired_state(
        open_site(write_model(tmp_path, "{login: l1, nodes: {gpu: {hosts: 'g[1-500]'}}}"))
    )
    assert len(ways(desired, desired.groups["slurm_managed"])) < 8 * 500
    assert {way[:4] for way in ways(desired, ["g7"]) if way.is_vital} == {
        ("g7", "head", "slurmctld", 6817),
        ("head", "g7", "slurmd", 6818),
    }


def test_a_daemon_never_sees_the_connection_that_tries_its_port():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        found = obstacles([server.getsockname(), closed.getsockname()])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert found == [None, None]


def test_an_interface_that_is_bound_at_run_time_is_no_unsaved_rule():
    saved = "public\n  interfaces: \n  services: ssh\n  rich rules: \n\ndocker\n  ports: \n"
    now = saved.replace("public", "public (active)").replace("interfaces: ", "interfaces: eth0")
    assert rules_of(now) == rules_of(saved) == {("public", "services", "ssh")}
