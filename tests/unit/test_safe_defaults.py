"""What is safe with no option set, as far as that shows without a host."""

import json
import re
import smtplib
import subprocess

import pytest

from clustergen import Refused, check, load, render
from clustergen.deploy import secrets
from clustergen.host.agents import mail
from clustergen.host.system import secret_files
from clustergen.model.loader import open_site
from tests.support.relays import Relay, serving
from tests.support.sites import run_ansible, write_model

PASSWORD = "pässwörd €"


def mail_settings(folder, port, **fields):
    model = {"notices": {"mail": {"relay": "127.0.0.1", "port": port, **fields}}}
    return json.loads(render(load(write_model(folder, model)))["site.json"])["mail"]


@pytest.mark.parametrize("offers_tls", [True, False])
@pytest.mark.parametrize(
    ("port", "fields", "is_sent"),
    [
        (587, {}, False),
        (465, {}, False),
        (25, {}, True),
        (587, {"verify_certificate": False}, True),
    ],
)
def test_the_ports_for_submission_need_a_relay_that_verifies(
    port,
    fields,
    is_sent,
    offers_tls,
    certificate,
    tmp_path,
):
    with serving(Relay, tls=offers_tls and certificate[1]) as relay:
        settings = mail_settings(tmp_path, port, **fields) | {"port": relay.port}
        try:
            with mail.connection(settings, "") as session:
                session.sendmail("a@example.org", "b@example.org", "text")
        except (OSError, smtplib.SMTPException) as refusal:
            assert re.search("verify failed|STARTTLS", str(refusal))
    assert bool(relay.heard) == is_sent


@pytest.mark.parametrize("offers_tls", [True, False])
def test_alertmanager_learns_whether_the_relay_offers_starttls(offers_tls, certificate):
    with serving(Relay, tls=offers_tls and certificate[1]) as relay:
        assert mail.offers_starttls("127.0.0.1", relay.port) == offers_tls


@pytest.mark.parametrize("section", ["notices", "alerts"])
@pytest.mark.parametrize(
    ("url", "fields", "is_refused"),
    [
        ("http://hooks.example/hush", {}, True),
        ("http://127.0.0.1.example/hush", {}, True),
        ("https://hooks.example/hush", {}, False),
        ("http://localhost:8080/hush", {}, False),
        ("http://[::1]/hush", {}, False),
        ("http://hooks.example/hush", {"allow_http": True}, False),
    ],
)
def test_a_webhook_in_clear_text_goes_only_to_loopback(
    section, url, fields, is_refused, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOOK", url)
    own = {"webhook_env": "HOOK", **fields}
    change = {"notices": own, "monitoring": {"prometheus": "head", "alerts": own}}
    del change["monitoring" if section == "notices" else "notices"]
    site = open_site(write_model(tmp_path, change))
    try:
        secrets.desired_with_secrets(site)
        found = list(secrets.lacking(site, {"slurm_watch"}))
    except Refused as refusal:
        found = refusal.findings
    assert ["allow_http" in one.fix and "hush" not in str(one) for one in found] == [
        True
    ] * is_refused


@pytest.mark.parametrize(
    "change",
    [
        "accounting: {database: {password_file: secret}}",
        "notices: {webhook_file: secret}",
        "notices: {mail: {relay: smtp.example, user: slurm, password_file: secret}}",
    ],
)
def test_a_secret_in_the_sites_folder_is_an_error_unless_git_ignores_it(change, cli, tmp_path):
    def verdict(script):
        subprocess.run(script, shell=True, cwd=tmp_path, check=True, capture_output=True)
        return [(f["code"], f["severity"]) for f in cli("check", tmp_path, "--json").findings]

    write_model(tmp_path, change)
    assert verdict("echo hush > secret") == [("secret-in-model", "error")]
    assert verdict("git init; echo secret > .gitignore") == []
    assert verdict("git add --force secret") == [("secret-in-model", "error")]


def test_the_plan_and_the_role_read_the_same_password(cli, tmp_path):
    encodings = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    for encoding in encodings:
        (secret := tmp_path / f"secret.{encoding}").write_bytes(f"{PASSWORD}\r\n".encode(encoding))
        login = {"relay": "smtp.example", "user": "slurm", "password_file": str(secret)}
        model = write_model(tmp_path / "site", {"notices": {"mail": login}})
        assert secrets.of_role(open_site(model), "mail_login")["mail_password"] == PASSWORD
    cli("render", model, "-o", tmp_path / "out", expect=0)
    others = [
        f"lookup('clustergen.slurm.secret_file', '{tmp_path}/secret.{one}')"
        for one in encodings[:-1]
    ]
    # debug runs on this machine, and contacts no host.
    variable = f'var="[mail_login_mail_password, {", ".join(others)}]"'
    shown = run_ansible(
        tmp_path / "out", "adhoc", "head", "-m", "debug", "-a", variable, "--playbook-dir=."
    )
    (installed,) = json.loads(shown.stdout.partition("=>")[2]).values()
    assert list(map(secret_files.clean, installed)) == [PASSWORD] * 4


def test_the_playbook_refuses_the_mixed_files_of_a_killed_render(cli, tmp_path):
    def first_task(*options):
        # With a tag that no task has, only the check runs, and it contacts no host.
        return run_ansible(tmp_path / "out", "playbook", "site.yml", "--tags=none", *options)

    cli("render", write_model(tmp_path), "-o", tmp_path / "out", expect=0)
    other = render(load(write_model(tmp_path, "nodes: {gpu: {gpus: {a100: 2}}}")))
    (tmp_path / "out/gres.conf").write_text(other["gres.conf"])
    done = first_task("--skip-tags=untagged")
    assert done.returncode and "gres.conf" in done.stdout and "Render again" in done.stdout


def test_an_imported_cluster_keeps_its_settings_and_gets_backups(tmp_path):
    own, imported = (
        render(load(write_model(tmp_path, {"slurm": {"defaults": kind}})))
        for kind in ("production", "slurm")
    )
    for name, line in (
        ("slurm.conf", "PrologFlags=Alloc,Contain"),
        ("slurmdbd.conf", "PrivateData=jobs"),
        ("mariadb.cnf", "bind_address=127.0.0.1"),
    ):
        assert line in own[name] and line not in imported[name]
    assert "units/clustergen-backup.timer" in imported


@pytest.mark.parametrize(
    "change",
    [
        "node_login: {needs_job: false}",
        "slurm: {conf: {ProctrackType: proctrack/linuxproc}}",
        "slurm: {conf: {PrologFlags: NoHold}}",
        "nodes: {gpu: {hosts: head}}",
    ],
)
def test_logins_to_nodes_stay_open_where_adoption_is_off_or_cannot_work(change, tmp_path):
    cluster = load(write_model(tmp_path, change))
    assert "Contain" not in render(cluster)["slurm.conf"]
    assert [finding for finding in check(cluster) if finding.severity == "error"] == []


def test_check_counts_cards_and_their_instances_apart(cli, tmp_path):
    gpus = [{"type": "a100", "mig": {"1g.10gb": 7}}, {"type": "a100", "count": 3}]
    write_model(tmp_path, {"nodes": {"gpu": {"gpus": gpus}}})
    done = cli("check", tmp_path, expect=0)
    assert "8 GPUs, 14 MIG instances" in done.out + done.err


@pytest.mark.parametrize("command", ["apply", "rollback", "restore", "rotate-key", "reboot"])
def test_a_commands_help_names_only_its_own_flags(command, cli):
    text = cli(command, "--help", expect=0).out
    own = set(re.findall(r"(?m)^\W{1,6}(?:-\w, )?(--[\w-]+)", text))
    assert set(re.findall(r"--[\w-]+", text)) <= own
