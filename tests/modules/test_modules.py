"""Each module through Ansible's own argument handling: check mode, diff, a second run, refusals."""

import base64
import gzip
import io
import json
import pwd
import zipfile

import pytest

from clustergen.host.changes import withdrawal
from clustergen.host.hardware.driver import installation
from clustergen.host.hardware.nvidia import nvml
from clustergen.host.spec import settings
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.hardware_facts import Nvml
from clustergen.host.system import apt, job_guard, logrotate, membership, pam, users
from clustergen.model.loader import open_site
from clustergen.rendering.roles import preflight
from clustergen.rendering.roles.packages import slurm_packages
from tests.support.relays import Relay, serving
from tests.support.sites import write_model

RUNNING = {
    "show --property=ActiveState,MainPID": "ActiveState=active\nMainPID=1",
    "is-active": "active",
}


def codes(result):
    assert result["failed"]
    return [finding["code"] for finding in result["findings"]]


@pytest.fixture
def a_job(monkeypatch):
    monkeypatch.setattr(job_guard, "jobs_here", lambda: {"7"})
    monkeypatch.setattr(job_guard, "_EXIT_SECONDS", 0)


def test_clustergen_host_code(host):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("clustergen/host/rpc.py", "main = print")
    host.converges(
        "clustergen_host_code", host_code_archive=base64.b64encode(packed.getvalue()).decode()
    )
    assert "lib/digest-" in (host.folder / "sbin/clustergen-health").read_text()


def test_clustergen_host_info_leaves_out_a_receipt_that_has_drifted(host):
    host.answers = {"dpkg-query": "munge installed 0.5\nold config-files 1\n"}
    for role in ("munge", "lmod"):
        host.module("clustergen_receipt", role=role, digest="d", files=[str(host.folder / role)])
    (host.folder / "lmod").write_text("edited")
    info = host.module("clustergen_host_info")
    assert (info["distribution"], info["packages"], info["receipts"]) == (
        "Debian",
        "munge",
        {"munge": "d"},
    )


def test_clustergen_receipt(host):
    host.converges("clustergen_receipt", role="lmod", digest="a")
    host.converges("clustergen_receipt", role="lmod", digest="b")


def test_clustergen_withdraw_removes_only_what_bears_our_name(host, tmp_path_factory):
    folder = tmp_path_factory.mktemp("etc")
    paths = [folder / "clustergen-a.service", folder / "theirs.conf"]
    for path in paths:
        path.write_text("text\n")
    host.module(
        "clustergen_receipt", role="a", files=[*map(str, paths)], units=["clustergen-a", "chrony"]
    )
    done = host.converges("clustergen_withdraw", roles=["a", "never_there"])
    assert [path.exists() for path in paths] == [False, True] and done["diff"][0][
        "before"
    ] == "text\n"
    assert host.ran("disable") == ["systemctl disable --now clustergen-a"]


def test_clustergen_preflight_names_all_problems_at_once(host):
    needs = preflight.needs(open_site(write_model(host.folder / "site")))._replace(peers=[])
    result = host.module("clustergen_preflight", needs=needs._asdict(), hostname="not-this-host")
    assert codes(result) == ["host-name", "uid-conflict"]


def test_clustergen_validate_fails_on_a_node_without_its_gpus(host, monkeypatch):
    monkeypatch.setattr(nvml, "read", lambda *_: Nvml(error="DriverNotLoaded"))
    result = host.module(
        "clustergen_validate", node="g1", declaration={"cards": [{"minor": 0, "product": "A100"}]}
    )
    assert codes(result) and {tuple(finding["nodes"]) for finding in result["findings"]} == {
        ("g1",)
    }


def test_clustergen_webhook_hides_the_address(host):
    done = host.converges("clustergen_webhook", address="https://chat.example/hush\n")
    assert "hush" not in json.dumps(done) and "hush" in (host.folder / "webhook").read_text()
    in_clear = {"address": "http://chat.example/hush"}
    assert codes(host.module("clustergen_webhook", **in_clear)) == ["webhook-address"]
    host.converges("clustergen_webhook", **in_clear, allow_http=True)


def test_logrotate_info(host, monkeypatch):
    monkeypatch.setattr(logrotate, "_other_rules", lambda: "/log/a* {\n}\n")
    assert host.module("logrotate_info", logs={"a": "/log/a.log", "b": "/log/b.log"})[
        "unrotated"
    ] == {"/log/b.log": "b"}


def test_munge_key_is_made_once_and_never_shown_in_a_diff(host):
    key = host.converges("munge_key")["key"]
    assert host.module("munge_key")["key"] == key
    done = host.converges("munge_key", key=base64.b64encode(b"hush" * 32).decode())
    assert (
        "hush" not in json.dumps(done) and (host.folder / "munge.key").read_bytes() == b"hush" * 32
    )


def test_nvidia_driver_info_refuses_an_installation_that_the_plan_did_not_show(host, monkeypatch):
    monkeypatch.setattr(installation, "present", DriverFacts)
    wanted = {"wanted": {"version": "550"}}
    assert host.module("nvidia_driver_info", **wanted)["must_install"]
    assert codes(host.module("nvidia_driver_info", **wanted, may_install=False)) == [
        "unplanned-work"
    ]
    assert host.commands == []


def test_nvidia_kernel_modules_unloads_nothing_in_check_mode_or_under_a_job(host, a_job):
    assert host.module("nvidia_kernel_modules", check=True, state="reloaded")["changed"]
    assert codes(host.module("nvidia_kernel_modules", state="reloaded")) == ["jobs-at-risk"]
    assert host.commands == []


def test_package_sources_hides_a_login_in_a_url(host, monkeypatch):
    monkeypatch.setattr(apt, "_OURS", str(host.folder / "clustergen.sources"))
    monkeypatch.setattr(apt, "_PREFERRED", str(host.folder / "clustergen"))
    done = host.converges(
        "package_sources", repositories=[{"name": "own", "url": "https://me:hush@repo.example/d"}]
    )
    assert "repo.example" in json.dumps(done) and "hush" not in json.dumps(done)
    assert len(host.ran("apt-get.* update")) == 1
    host.converges("package_sources", repositories=[])


def test_pam_slurm_adopt_comes_and_goes(host, monkeypatch):
    sshd, original = (
        host.folder / "sshd",
        "@include common-account\nsession optional pam_systemd.so\n",
    )
    sshd.write_text(original)
    monkeypatch.setattr(pam, "SSHD", str(sshd))
    monkeypatch.setattr(pam, "_SESSIONS", [str(sshd)])
    assert "user = ann" in host.converges("pam_slurm_adopt", admins=["ann"])["diff"][0]["after"]
    host.converges("pam_slurm_adopt", state="absent")
    assert sshd.read_text() == original


def test_slurm_accounts_shows_its_changes_and_keeps_to_the_plan(host):
    host.answers = {"show cluster": "ml\n"}
    asked = {
        "cluster": "ml",
        "entries": [{"kind": "account", "name": "vision", "values": {"Share": 60}}],
    }
    assert host.module("slurm_accounts", check=True, **asked)["diff"] == [
        {"prepared": "add account vision\n"}
    ]
    assert codes(host.module("slurm_accounts", planned="account speech", **asked)) == [
        "unplanned-work"
    ]
    assert set(host.commands) == {*host.ran("show"), "sacctmgr --version"}


def test_slurm_backup_refuses_a_damaged_file_and_restores_nothing_in_check_mode(host):
    path = host.folder / "ml-20260101T000000Z.database.sql.gz"
    path.write_bytes(gzip.compress(b"CREATE TABLE")[:-6])
    host.answers = {"gzip": 1}
    assert host.module("slurm_backup", state="verified", path=str(path))["failed"]
    assert "path" in host.module("slurm_backup", state="state_restored")["msg"]
    assert host.module("slurm_backup", check=True, state="database_restored", path=str(path))[
        "changed"
    ]
    assert not host.ran("mariadb")


def test_slurm_config_files_are_reverted_until_they_are_committed(host):
    path = host.folder / "slurm.conf"
    path.write_text("StoragePass=hush\n")
    asked = {"files": {str(path): "new\n"}, "hosts": "192.0.2.1 g1"}
    done = host.converges("slurm_config_files", **asked)
    assert "g1" in json.dumps(done["diff"]) and "hush" not in json.dumps(done)
    host.converges("slurm_config_files", state="reverted")
    assert "hush" in path.read_text() and "g1" not in (host.folder / "hosts").read_text()
    host.converges("slurm_config_files", **asked)
    host.converges("slurm_config_files", state="committed", **asked)
    assert not host.module("slurm_config_files", state="reverted")["changed"]


@pytest.mark.parametrize(
    ("module", "which", "keep"),
    [
        ("slurm_daemon", {"name": "slurmd"}, {"may_restart": False}),
        ("slurm_controller", {}, {"allowed": "keep"}),
    ],
)
def test_a_daemon_restarts_once_for_new_files_and_only_if_it_may(module, which, keep, host):
    host.answers, path = RUNNING, host.folder / "a.conf"
    asked = {**which, "files": [str(path)]}
    host.converges(module, **asked)
    path.write_text("new")
    assert codes(host.module(module, **asked, **keep)) == ["unplanned-work"]
    assert len(host.ran("systemctl restart")) == 1
    assert "restart slurm" in host.converges(module, **asked)["diff"][0]["prepared"]
    assert len(host.ran("systemctl restart")) == 2


def test_slurm_controller_refuses_a_backup_that_lacks_the_shared_state(host):
    assert codes(host.module("slurm_controller", primary=False, state_dir=str(host.folder))) == [
        "needs-shared-state"
    ]


def test_slurm_daemon_files_brings_slurmdbd_conf_back_with_its_mode(host):
    path = host.folder / "slurmdbd.conf"
    path.write_text("old\n")
    path.chmod(0o600)
    host.module("slurm_daemon_files", state="remembered")
    path.write_text("new\n")
    host.converges("slurm_daemon_files", state="reverted")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("old\n", 0o600)


def test_slurm_job_guard(host, a_job):
    assert codes(host.module("slurm_job_guard", step="a reboot")) == ["jobs-at-risk"]
    for consent in ({"spared": ["7"]}, {"accept_job_loss": True}):
        assert "failed" not in host.module("slurm_job_guard", step="a reboot", **consent)


def test_slurm_nodes_leaves_an_admins_drain_alone(host):
    host.answers = {
        "show node": "NodeName=g1\n   State=IDLE\n\nNodeName=g2\n   State=IDLE+DRAIN\n   Reason=mine [root@2026-01-01T00:00:00]\n"
    }
    down = dict.fromkeys(("g1", "g2"), "clustergen: fan")
    assert host.module("slurm_nodes", check=True, down=down)["changes"] == ["drain g1"]
    assert not host.ran("update")
    host.module("slurm_nodes", down=down)
    assert host.ran("update") == ["scontrol update nodename=g1 state=drain reason=clustergen: fan"]


def test_slurm_package_info_names_the_older_parts_and_the_holds_on_them(host):
    host.answers = {
        "dpkg-query": "slurmd installed 24.11.5-4\nslurm-client installed 26.05.1-1\n",
        "showhold": "slurmd\nvim\n",
    }
    result = host.module(
        "slurm_package_info", names=slurm_packages(), build="distribution", release="26.05"
    )
    assert (result["to_replace"], result["held"]) == (["slurmd"], ["slurmd"])


def test_slurm_plugin_check(host, monkeypatch):
    monkeypatch.setattr(membership, "has_plugin", lambda name: name != "gpu_nvml")
    assert "failed" not in host.module("slurm_plugin_check")
    assert codes(host.module("slurm_plugin_check", nvml=True)) == ["plugin-missing"]


def test_slurmdbd_database_hides_the_password_and_only_reads_in_check_mode(host):
    assert (
        "CREATE DATABASE `slurm_acct_db`" in host.module("slurmdbd_database", check=True)["changes"]
    )
    assert host.ran("SELECT") == host.commands
    done = host.converges("slurmdbd_database", password="hush#1\n", local=False)
    assert "hush" not in json.dumps(done)
    assert (host.folder / "password.conf").read_text() == 'StoragePass="hush\\#1"\n'


def test_user_homes(host, monkeypatch):
    ann = pwd.struct_passwd(("ann", "", 4321, 4321, "", str(host.folder / "ann"), ""))
    monkeypatch.setattr(users, "find", lambda name: ann)
    host.converges("user_homes", ssh_keys={"ann": []})
    assert (host.folder / "ann").stat().st_uid == 4321


def test_user_expiry_closes_a_former_users_account_and_opens_it_again(host, monkeypatch):
    monkeypatch.setattr(settings, "read", lambda: settings.Settings(expires_former_users=True))
    monkeypatch.setattr(users, "read_file", lambda path: "ann:!:20000:0:99999:7:::")
    assert not host.module("user_expiry", ssh_keys={"ann": []})["changed"]
    host.converges("user_expiry", ssh_keys={})
    host.converges("user_expiry", ssh_keys={"ann": []})
    assert host.ran("usermod") == ["usermod --expiredate 1 ann", "usermod --expiredate  ann"]


def test_an_exporter_that_is_no_longer_managed_stays_closed(host):
    drop_in = host.folder / "clustergen.conf"
    drop_in.write_text("IPAddressDeny=any")
    host.module("clustergen_receipt", role="node_exporter", digest="1", files=[str(drop_in)])
    assert host.module("clustergen_withdraw", roles=["node_exporter"])["changed"]
    assert drop_in.exists()


def test_address_info_passes_a_network_through(host):
    found = host.module("address_info", names=["127.0.0.1", "10.0.0.0/24"])["addresses"]
    assert found == ["10.0.0.0/24", "127.0.0.1"]


def test_mail_relay_info_asks_the_relay(host, certificate):
    with serving(Relay, tls=certificate[1]) as relay:
        assert host.module("mail_relay_info", relay="127.0.0.1", port=relay.port)["starttls"]
    assert codes(host.module("mail_relay_info", relay="127.0.0.1", port=relay.port)) == [
        "mail-relay"
    ]


def test_firewall_info_refuses_to_close_the_port_of_sshd(host):
    host.answers = {
        "^ss ": 'LISTEN 0 128 0.0.0.0:6818 0.0.0.0:* users:(("sshd",pid=1,fd=3))',
        "is-active": 3,
    }
    assert host.module("firewall_info", ports=["6817"], networks=[])["tool"] == "nftables"
    assert codes(host.module("firewall_info", ports=["6817-6819"], networks=[])) == ["firewall"]


def test_clustergen_secret_file(host):
    path, secrets = host.folder / "password.conf", {"one": '\ufeff@two@ "x"\r\n', "two": "hidden"}
    given = {"path": str(path), "text": '["@one@", "@two@"]', "secrets": secrets, "json": True}
    done = host.converges("clustergen_secret_file", **given)
    assert json.loads(path.read_text()) == ['@two@ "x"', "hidden"]
    assert "hidden" not in json.dumps(done) and path.stat().st_mode & 0o777 == 0o600
    host.converges("clustergen_secret_file", **given, group_reads=True)
    assert path.stat().st_mode & 0o777 == 0o640


def test_slurm_key_restarts_the_daemons_only_for_a_key_that_replaces_another(host):
    host.answers = RUNNING
    assert len(base64.b64decode(host.module("slurm_key", name="jwt")["key"])) == 32
    assert not host.module("slurm_key", name="jwt", state="loaded")["changed"]
    host.module("clustergen_receipt", role="auth_jwt", files=[str(host.folder / "jwt.key")])
    host.converges("slurm_key", name="jwt", key=base64.b64encode(b"new").decode())
    host.converges("slurm_key", name="jwt", state="loaded")
    assert host.ran("systemctl restart") == ["systemctl restart slurmdbd"]


def test_slurm_reservations_leaves_one_that_was_made_by_hand(host):
    host.answers = {"show reservation": "ReservationName=a StartTime=2099-01-01T08:00:00 Nodes=g1"}
    times = {"start": "2099-01-01T08:00:00", "end": "2099-01-01T09:00:00"}
    assert codes(host.module("slurm_reservations", reservations={"a": times})) == [
        "reservation-refused"
    ]
    foreseen = host.module("slurm_reservations", check=True, reservations={"b": times})
    assert foreseen["changes"] == ["create reservation b"]
    assert not host.ran("scontrol (create|update|delete)")


@pytest.mark.parametrize(("conf", "stays"), [("AuthAltTypes=auth/jwt", True), ("", False)])
def test_a_key_is_withdrawn_only_when_slurm_no_longer_reads_it(conf, stays, host, monkeypatch):
    (host.folder / "slurm.conf").write_text(conf)
    monkeypatch.setattr(withdrawal, "_SLURM_CONFS", [str(host.folder / "slurm.conf")])
    host.module("slurm_key", name="jwt")
    key = host.folder / "jwt.key"
    host.module("clustergen_receipt", role="auth_jwt", digest="d", files=[str(key)])
    host.module("clustergen_withdraw", roles=["auth_jwt"])
    assert key.exists() == stays
