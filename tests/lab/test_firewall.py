"""The firewall, with real nftables on most hosts and real firewalld on one."""

import pytest

from tests.support.labs import eventually, lab_for
from tests.support.sites import write_model

pytestmark = [pytest.mark.slow, pytest.mark.debian]
CHANGE = """
controllers: head,spare
login: login1,outsider
slurm: {state_dir: /srv/state, conf: {SlurmctldTimeout: 10}}
accounting: {host: head}
nodes: {gpu: {hosts: "g[1-3]"}}
accounts: {a: {users: [user1]}}
"""
INSTALL = "apt-get -qq --no-install-recommends install"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("site"), CHANGE)
    with lab_for(model, tmp_path_factory, "--preinstall") as lab:
        lab.addresses = {host: lab.address(host) for host in lab.hosts}
        lab.hosts = [host for host in lab.hosts if host not in ("outsider", "g3")]
        lab.change("{login: login1, nodes: {gpu: {hosts: 'g[1-2]'}}, addresses: DROP}")
        lab.change({"addresses": {host: lab.addresses[host] for host in lab.hosts}})
        lab.sh(f"{INSTALL} nftables")
        lab.sh(f"{INSTALL} firewalld; systemctl start firewalld", "g2")
        yield lab


def reaches(lab, source, target, port):
    line = f"timeout 3 bash -c 'exec 3<>/dev/tcp/{lab.addresses[target]}/{port}'"
    return lab.host(source).run(line).rc == 0


def test_without_it_preflight_names_each_port_that_cannot_be_reached(lab):
    rules = "tcp dport 6817 ip saddr %s reject; tcp dport 6819 ip saddr %s drop;"
    rules %= (lab.addresses["g1"], lab.addresses["spare"])
    table = f"nft 'table ip site {{ chain c {{ type filter hook input priority 0; {rules} }}; }}'"
    with lab.meddled("head", table, "nft delete table ip site"):
        outcome = lab.apply(expect=1)
    errors = [f for f in outcome.findings if f["severity"] == "error"]
    assert sorted((*f["nodes"], f["message"]) for f in errors) == [
        ("g1", "it cannot reach slurmctld's port 6817 on head: a firewall rejects it"),
        ("head", "spare", "it cannot reach slurmd's port 6818 on g2: no route to host"),
        ("spare", "it cannot reach slurmdbd's port 6819 on head: no answer in 4 s"),
    ]
    assert outcome.codes == {"port-blocked"} and outcome.json["changes"] == []


def test_it_refuses_what_could_lock_the_admin_out(lab):
    lab.change("firewall: true")
    with (
        lab.meddled("g2", "firewall-cmd --add-port=2222/tcp", "firewall-cmd --reload"),
        lab.meddled("g1", "systemd-run -u more /usr/sbin/sshd -D -p 62222", "systemctl stop more"),
    ):
        outcome = lab.apply(expect=1)
    said = {finding["nodes"][0]: finding["message"] for finding in outcome.findings}
    assert "sshd listens on port 62222" in said["g1"] and "2222/tcp" in said["g2"]
    assert outcome.json["changes"] == []


def test_a_two_node_srun_works_from_every_kind_of_host(lab):
    assert lab.apply().findings == []
    for host in ("login1", "head", "g2"):
        assert lab.output("user1", "srun -N2 hostname | sort", host).split() == ["g1", "g2"]
    assert "clustergen" in lab.sh("nft list tables", "g1")
    assert "clustergen" not in lab.sh("nft list tables", "g2")


def test_a_host_outside_the_cluster_reaches_only_ssh(lab):
    lab.sh("firewall-cmd --set-default-zone=trusted", "g2")  # so that only our rules keep it out
    for target, port in (("head", 6819), ("head", 6817), ("g1", 6818), ("g2", 6818)):
        assert reaches(lab, "login1", target, port) and not reaches(lab, "outsider", target, port)
    assert all(reaches(lab, "outsider", host, 22) for host in lab.hosts)
    lab.sh("firewall-cmd --set-default-zone=public", "g2")


def test_the_rules_outlast_a_restart_of_nftables_and_a_second_run_changes_nothing(lab):
    for verb in ("start", "reload", "restart", "stop"):
        lab.sh(f"systemctl {verb} nftables")
        eventually(lambda: "clustergen" in lab.sh("nft list tables"), 10)
    assert lab.clustergen("plan").json["steps"] == []
    lab.assert_the_playbook_changes_nothing()


def test_a_new_node_is_let_in_everywhere_though_nodes_names_it_alone(lab):
    job = lab.start("user1", "-w g2")
    lab.change({"nodes": {"gpu": {"hosts": "g[1-3]"}}, "addresses": {"g3": lab.addresses["g3"]}})
    assert lab.apply("--nodes", "g3").findings == []
    assert len(lab.output("user1", "srun -N3 hostname", "login1").split()) == 3
    assert lab.job(job) == "RUNNING"


def test_the_backup_controller_takes_over(lab):
    with lab.meddled("head", "systemctl stop slurmctld", "systemctl start slurmctld"):
        eventually(lambda: lab.run("user1", "srun -N2 true", "login1").rc == 0, 180)
    eventually(lambda: lab.run("user1", "sinfo").rc == 0)


def test_taking_it_out_again(lab):
    lab.change("firewall: DROP")
    assert lab.apply().findings == []
    assert "clustergen" not in lab.sh("nft list tables") and reaches(lab, "outsider", "head", 6819)
    assert lab.sh("squeue -h -o %T") == "RUNNING"
    assert len(lab.output("user1", "srun -N3 hostname", "g2").split()) == 3
