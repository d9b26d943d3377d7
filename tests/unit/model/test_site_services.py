"""The services beside Slurm: what `check` refuses, what is rendered, and what the guide says."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from clustergen import load, render
from clustergen.findings import Refused
from clustergen.host.spec.account_comparison import Database, compare
from clustergen.host.spec.associations import Associations, Entry
from clustergen.host.system import containers
from clustergen.model.checks.services import certificates
from clustergen.model.dump import as_data, to_yaml
from clustergen.model.loader import open_site
from clustergen.operations import restore
from clustergen.rendering.roles.table import ROLES, host_groups
from clustergen.reports.guide import guide
from tests.support.models import services
from tests.support.sites import merged, write_model

LDAP = 'url: "ldaps://a.example", base: "dc=a"'
WINDOW = "maintenance: true, start: 2027-01-31 08:00"


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ('directory: {url: "https://a.example", base: "dc=a"}', "bad-value", "ldaps://"),
        ('directory: {url: "ldaps://a.example:99999", base: "dc=a"}', "bad-value", "ldaps://"),
        ('directory: {url: "ldaps://a.example", base: example.org}', "bad-value", "dc=example"),
        (f"directory: {{{LDAP}, ca_file: cluster.yaml}}", "directory-certificate", "ca_file"),
        (f"directory: {{{LDAP}, ca_file: absent.pem}}", "unreadable-file", "absent.pem"),
        (f"directory: {{{LDAP}, bind_dn: cn=a}}", "needs-other-field", "password_file"),
        ("containers: {podman: true, image: ubuntu}", "bad-value", "registry.example"),
        ("containers: {podman: true, image: /a.sif}", "needs-other-field", "apptainer"),
        ("rest_api: {listen: head}", "bad-value", "IP address"),
        ("rest_api: {host: g1}", "unknown-host", "login host"),
        ("slurm: {full_failover: true}", "needs-other-field", "controllers"),
        ("login_limits: {cpus: 2}", "needs-other-field", "login"),
        ("private_tmp: {dir: /tmp/jobs}", "bad-value", "own disk"),
        ("mounts: {/usr: 'nas:/a'}", "bad-value", "system's"),
        ("mounts: {/data: nas}", "bad-value", "nas:/tank"),
        (
            "mounts: {/d: {source: //a/b, type: cifs, options: password=x}}",
            "secret-in-model",
            "cred",
        ),
        ("monitoring: {alerts: true}", "needs-other-field", "prometheus"),
        ("notices: {mail: {relay: a, user: u}}", "needs-other-field", "password_file"),
        ("backup: {encrypt_to: AGE-SECRET-KEY-1QQ}", "bad-value", "age-keygen"),
        ("backup: {copy_to: '-e:/x'}", "bad-value", "backup@vault"),
        (
            "reservations: {a: {start: '2027-02-30 08:00', end: 2027-03-01}}",
            "bad-value",
            "2027-01-31",
        ),
        ("reservations: {a: {start: '2027-02-01T08:00Z', end: 2027-03-01}}", "bad-value", "zone"),
        (f"reservations: {{a: {{{WINDOW}}}}}", "reservation-time", "duration"),
        (f"reservations: {{a: {{{WINDOW}, end: 2027-01-30}}}}", "reservation-time", "after"),
        (f"reservations: {{a: {{{WINDOW}, duration: unlimited}}}}", "reservation-time", "after"),
        (
            f"reservations: {{a: {{{WINDOW}, duration: 2d, repeat: daily}}}}",
            "reservation-time",
            "daily",
        ),
        (f"reservations: {{a: {{{WINDOW}, duration: 1h, nodes: g3}}}}", "unknown-node", "g3"),
        ("reservations: {a: {start: 2027-01-31, duration: 1h}}", "needs-other-field", "users"),
        (
            "reservations: {a: {start: 2027-01-31, duration: 1h, users: u},"
            " b: {start: 2027-01-30, duration: 2d, users: u, nodes: g1}}",
            "reservation-time",
            "same nodes",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_fix(change, code, words, tmp_path):
    with pytest.raises(Refused) as refusal:
        open_site(write_model(tmp_path, change))
    (finding,) = (one for one in refusal.value.findings if one.severity == "error")
    assert finding.code == code and finding.place and words in str(finding)


def test_auth_slurm_is_refused_before_its_release(tmp_path):
    with pytest.raises(Refused, match="auth/slurm"):
        open_site(write_model(tmp_path, 'slurm: {version: "23.02", auth: slurm}'))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    return open_site(write_model(folder, merged(services(folder), {"slurm": {"auth": "slurm"}})))


def test_what_slurm_is_told(site):
    files = render(site.cluster)
    both = {"AuthType=auth/slurm", "AuthAltParameters=jwt_key=/etc/slurm/jwt_hs256.key"}
    own = {"CredType=cred/slurm", "MpiDefault=pmix", "JobContainerType=job_container/tmpfs"}
    assert both | own <= set(files["slurm.conf"].splitlines())
    assert both <= set(files["slurmdbd.conf"].splitlines())
    assert "rest_auth/jwt [::1]:6821" in files["units/slurmrestd.service.d/clustergen.conf"]
    assert "Where=/my-data" in files["units/my\\x2ddata.mount"]
    groups = host_groups(site)
    assert (groups["slurm_munge"], groups["slurm_sackd"]) == ([], ["l1"])
    assert site.findings == []


def test_the_model_is_written_back_as_it_was_read(site, tmp_path):
    (tmp_path / "cluster.yaml").write_text(to_yaml(as_data(site.cluster)))
    assert as_data(load(tmp_path)) == as_data(site.cluster)


def test_no_secret_is_rendered(site, monkeypatch):
    for name in ("LDAP_PASSWORD", "SMTP", "ALERTS"):
        monkeypatch.setenv(name, "hunter2")
    assert "hunter2" not in json.dumps(render(site.cluster))


def test_a_model_that_asks_for_none_of_it_gets_none(tmp_path):
    off = "{rest_api: false, private_tmp: false, monitoring: {prometheus: head, alerts: false}}"
    site = open_site(write_model(tmp_path, off))
    groups, files = host_groups(site), render(site.cluster)
    assert [name for name, spec in ROLES.items() if spec.field and groups[spec.group]] == []
    assert "alerting" not in files["prometheus/prometheus.yml"]
    assert len(yaml.safe_load(files["prometheus/slurm-alerts.yml"])["groups"][0]["rules"]) == 3


def test_an_authority_as_people_save_it_is_the_same_and_its_private_key_stays_behind(site):
    path = site.cluster.directory.ca_file
    saved = f"subject=é\n{path.with_suffix('.key').read_text()}{path.read_text()}"
    assert certificates(saved.replace("\n", " \r\n")) == path.read_text()


def test_the_guide_has_each_service_and_its_scripts_are_shell(site):
    page = guide(site)
    for words in ("2 CPUs and 8G", "`/my-data`", "--reservation=course", "Sun 2027-01-31 08:00"):
        assert words in page
    for words in ("scontrol token", "--mpi=pmix", "--nv /data/a.sif", "podman run", "own `/tmp`"):
        assert words in page
    for script in page.split("```bash\n")[1:]:
        subprocess.run(["bash", "-n"], input=script.partition("```")[0], text=True, check=True)


def test_the_guide_says_who_may_use_each_qos_and_what_it_does(tmp_path):
    change = """
    qos: {cheap: {usage_factor: 0.5}, urgent: {priority: 9}}
    accounts: {a: {qos: [cheap, urgent]}, b: {parent: a}, c: {}}
    partitions: {main: {preempt: cancel, grace_time: 2m}}
    """
    page = guide(open_site(write_model(tmp_path, change)))
    assert (
        "| `--qos=cheap` | accounts `a` (its default), `b` (its default) | use counts 0.5" in page
    )
    assert "| `--qos=urgent` | accounts `a`, `b` |" in page and "SIGTERM, and 2m to end" in page


@pytest.mark.parametrize(
    ("members", "strangers", "removed"),
    [(["kept"], [], ["left"]), ([], [], []), (None, [], []), (["kept", "left"], ["left"], [])],
    ids=["one has left", "an empty answer", "no answer", "one cannot be looked up"],
)
def test_only_a_directory_that_answers_removes_a_user(members, strangers, removed):
    account = Entry("account", "a", "", {"Parent": "root"})
    users = [Entry("user", name, "a", {}) for name in ("kept", "left")]
    stored = Associations("c", [account, *users], {})
    database = Database(stored, None, {"g": members}, strangers, directory_users=["kept", "left"])
    declared = Associations("c", [account, Entry("group", "g", "a", {})], {})
    assert [entry.name for entry in compare(declared, database).surplus] == removed


def test_a_file_that_is_no_image_is_named(tmp_path):
    (path := tmp_path / "a.sif").write_text("<html>Not found</html>")
    assert [finding.code for finding in containers.image_file(str(path))] == ["container-image"]
    assert not list(containers.image_file(str(path), mounted_later=[str(tmp_path)]))


@pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")
def test_an_encrypted_backup_is_opened_only_with_its_key_and_leaves_no_plain_copy(tmp_path):
    site = open_site(write_model(tmp_path, "accounting: false"))
    script = "age-keygen -o key; age-keygen -o other; printf state | age -e -i key -o $0.age"
    name = "test-20270101T000000Z.state.tar.gz"
    subprocess.run(["sh", "-ec", script, name], cwd=tmp_path, check=True, capture_output=True)
    chosen = restore.choose(site, restore.available(site, tmp_path), None, tmp_path)
    with restore.decrypted(site, chosen, tmp_path / "key") as (opened,):
        assert Path(opened.source).read_text() == "state" and opened.path.endswith(name)
    assert not Path(opened.source).exists()
    with (
        pytest.raises(Refused, match="--identity"),
        restore.decrypted(site, chosen, tmp_path / "other"),
    ):
        pass
