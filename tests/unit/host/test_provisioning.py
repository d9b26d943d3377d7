"""Systems, packages, drivers, PAM, backups and upgrades, as data in and data out."""

import re

import pytest

from clustergen import Refused, load, render
from clustergen.fleet.remote import Connection
from clustergen.host.agents import backups
from clustergen.host.probes import preflight
from clustergen.host.spec.driver import DriverFacts, DriverSpec
from clustergen.host.spec.observed import HostState
from clustergen.host.spec.slurm_state import Job
from clustergen.host.system import distribution, pam, users
from clustergen.model.loader import open_site
from clustergen.planning import changes, drivers, upgrades
from clustergen.rendering.roles import base, table
from tests.support.models import BESIDE_SLURM, KEY
from tests.support.sites import write_model

DEBIAN, UBUNTU, ROCKY = (
    f'ID="{name}"\nVERSION_ID="{version}"'
    for name, version in (("debian", 13), ("ubuntu", "24.04"), ("rocky", "9.6"))
)


@pytest.mark.parametrize(
    ("os_release", "name"),
    [(DEBIAN, "Debian"), (UBUNTU, "Ubuntu"), (ROCKY, "RedHat"), ("ID=debian", "Debian")],
)
def test_a_system_is_named_as_its_variable_files_are(os_release, name):
    assert distribution.identify(os_release).name == name


@pytest.mark.parametrize(
    "text", ["ID=debian\nVERSION_ID=11", "ID=ubuntu\nVERSION_ID=22.10", "ID=arch", ""]
)
def test_another_system_is_refused(text):
    with pytest.raises(Refused, match="unsupported-system"):
        distribution.identify(text)


def test_ubuntu_2204s_own_slurm_is_refused_with_the_way_to_a_newer():
    finding = preflight.wrong_release("24.11", "21.08", "Ubuntu 22.04")
    assert "SchedMD's source" in finding.fix and "slurm.version" not in finding.fix


def test_a_group_has_its_own_driver_and_its_own_batches(tmp_path):
    change = """
    driver: {version: 550, batch: 2}
    nodes:
      gpu: {hosts: 'g[1-3]'}
      new: {hosts: b1, cpus: 4, memory: 8G, gpus: {b200: 8}, nvswitch: true, driver: 580.10}
      imaged: {hosts: i1, cpus: 4, memory: 8G, gpus: 1, driver: any}"""
    site = open_site(write_model(tmp_path, change.replace("580.10", "'580.10'")))
    assert base.drivers(site, site.config.line_of) == {
        DriverSpec("550"): ["g1", "g2", "g3"],
        DriverSpec("580.10", None, "open", None, True): ["b1"],
        DriverSpec(): ["i1"],
    }
    busy = [Job("1", "u", "RUNNING", [], "g1", "", "")]
    assert list(drivers.batches(site, ["g1", "g2", "g3", "b1"], busy)) == [
        ("g2", "g3"),
        ("g1",),
        ("b1",),
    ]


OPEN_550 = ("550.54.15", "open")


@pytest.mark.parametrize(
    ("wanted", "present", "installs"),
    [
        (DriverSpec("570"), DriverFacts(OPEN_550, None), True),
        (DriverSpec("550.5"), DriverFacts(OPEN_550, None), True),
        (DriverSpec("550", "proprietary"), DriverFacts(OPEN_550, None), True),
        (DriverSpec("550", cuda="12.4"), DriverFacts(OPEN_550, None), False),
        (DriverSpec("550"), DriverFacts(OPEN_550, "Unknown"), False),
        (DriverSpec("550"), DriverFacts(OPEN_550, "LibRmVersionMismatch"), True),
        (DriverSpec("550"), DriverFacts(), True),
        (DriverSpec(), DriverFacts(None, "DriverNotLoaded"), False),
        (DriverSpec(), DriverFacts(), True),
    ],
)
def test_a_driver_is_installed_only_where_packages_can_help(wanted, present, installs):
    assert wanted.needs_install(present) == installs


@pytest.mark.parametrize(
    ("old", "new", "code", "fix"),
    [
        ("24.11", "26.05", None, ""),
        ("22.05", "24.11", "slurm-jump", "23.11"),
        ("24.11", "24.05", "slurm-downgrade", "24.11"),
    ],
)
def test_only_a_jump_that_slurm_supports_is_planned(old, new, code, fix, tmp_path, cli):
    before, after = (write_model(tmp_path / r, {"slurm": {"version": r}}) for r in (old, new))
    findings = cli("plan", after, "--from", before, "--json").findings
    assert [(f["code"], fix in f["fix"]) for f in findings] == [(code, True)] * bool(code)


def test_a_node_that_was_away_may_jump_any_distance():
    states = {
        "head": HostState(releases={"slurmctld": "26.05"}),
        "g1": HostState(releases={"slurmd": "22.05"}),
    }
    upgrade, findings = upgrades.needed(states, ["head"], "26.05", "distribution")
    assert (upgrade, findings) == (upgrades.Upgrade(["g1"], "g1: Slurm 22.05 -> 26.05"), [])


def test_a_pending_job_for_a_gpu_type_that_goes_is_at_risk(tmp_path):
    old, new = (
        open_site(write_model(tmp_path / kind, {"nodes": {"gpu": {"gpus": {kind: 4}}}})).config
        for kind in ("a10", "l4")
    )
    asks = ("gres/gpu:a10:1", "cpu=1,gres/gpu:a10=2", "gres/gpu:a100:1", "gres/gpu:1")
    jobs = [Job(str(n), "u", "PENDING", [], "", "", ask) for n, ask in enumerate(asks)]
    priced = [changes.priced(one, old, new) for one in changes.of_files(old, new)]
    risks = [risk for change in priced for risk in change.drain.risks]
    assert changes.ids_at_risk(risks, jobs) == ("0", "1")


def test_every_admin_jumps_past_pam_slurm_adopt_and_no_further():
    before = "auth include x\naccount required pam_sepermit.so\naccount include password-auth\n"
    after = pam.with_adoption(before, ["a", "b"], ["wheel"])
    stack = [line for line in after.splitlines() if line.startswith("account")]
    landings = {
        stack[n + 1 + int(jump[1])]
        for n, line in enumerate(stack)
        if (jump := re.search(r"success=(\d+)", line))
    }
    assert landings == {"account required pam_sepermit.so"} and "adopt" in stack[4]
    assert pam.with_adoption(after, None, []) == before


def test_a_users_own_keys_stay():
    with_ours = users.with_keys("ssh-rsa OWN", ["ssh-ed25519 OURS"])
    assert (
        "ssh-ed25519 OURS" in with_ours.splitlines()
        and users.with_keys(with_ours, []) == "ssh-rsa OWN"
    )


def test_another_clusters_backups_and_unfinished_ones_are_not_ours():
    names = [
        "ml-20260102T000000Z.state.tar.gz",
        "ml-b-20260103T000000Z.state.tar.gz",
        ".ml-20260104T000000Z.state.tar.gz.draft",
    ]
    assert [backup.file for backup in backups.among(names, "ml")] == names[:1]


def test_the_files_of_a_site_that_asks_for_everything(tmp_path):
    (tmp_path / "key.asc").write_text(KEY)
    files = render(load(write_model(tmp_path, BESIDE_SLURM)))
    assert "What=nas:/tank/homes" in files["units/home.mount"]
    assert '["g2:9400"]' in files["prometheus/slurm-targets.json"]
    assert "head:9400" not in files["prometheus/slurm-targets.json"]
    assert {"MailDomain=example.org", "PrologFlags=Alloc,Contain"} <= set(
        files["slurm.conf"].splitlines()
    )


def test_an_imported_site_gets_backups_and_no_other_service(tmp_path):
    groups = table.host_groups(
        open_site(write_model(tmp_path, "{slurm: {defaults: slurm}, login: l1}"))
    )
    assert [name for name, kind in table.ROLES.items() if kind.optional and groups[kind.group]] == [
        "slurm_backup",
        "backup_sender",
        "backup_keeper",
    ]
    assert groups["slurm_gpu"] == ["g1", "g2"]


def test_a_model_for_one_machine_is_refused_on_another(tmp_path):
    change = "{controllers: elsewhere, ssh: {local: true}, nodes: {gpu: {hosts: elsewhere}}}"
    with pytest.raises(Refused, match="the model is for elsewhere itself"):
        Connection.to(load(write_model(tmp_path, change)))
