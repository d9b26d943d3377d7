"""A role is due exactly when something that decides its work has changed."""

import pytest

from clustergen import host_bundle
from clustergen.model.loader import open_site
from clustergen.planning import roles as planned_roles
from clustergen.rendering import collection, digests
from clustergen.rendering.desired import desired_state
from clustergen.steps import Action
from tests.plan.simulation import converged
from tests.support.sites import INVENTORIES, TUTORIAL

OWN_SERVICES = {"gpu_sampler", "slurm_watch", "controller_handover"}
RUN_HOST_CODE = {"slurm_base", *OWN_SERVICES}


def forget():
    cached = (digests._of_source, collection.parsed)
    for function in (*cached, host_bundle.digest):
        function.cache_clear()


def grow(path, addition, monkeypatch):
    files = host_bundle.sources() if path.startswith("clustergen/") else collection.files()
    monkeypatch.setitem(files, path, files[path] + addition.encode())
    forget()


@pytest.fixture
def due_after(monkeypatch):
    """The roles whose digests change when some text is added to a shipped file."""
    site = open_site(TUTORIAL)
    before = desired_state(site).digests

    def due(path, addition):
        grow(path, addition, monkeypatch)
        return {role for role, now in desired_state(site).digests.items() if now != before[role]}

    yield due
    monkeypatch.undo()
    forget()


@pytest.mark.parametrize(
    ("path", "addition", "roles"),
    [
        ("roles/munge/tasks/main.yml", "# a comment\n", set()),
        ("roles/clustergen_host/tasks/look.yml", "# a comment\n", set()),
        ("roles/munge/meta/argument_specs.yml", "more: words\n", set()),
        ("plugins/modules/munge_key.py", "# a comment\n", set()),
        ("roles/munge/tasks/main.yml", "- ansible.builtin.ping:\n", {"munge"}),
        ("roles/lmod/vars/RedHat.yml", "more: 1\n", {"lmod"}),
        ("roles/slurm_logs/templates/logrotate.j2", "# it reaches the host\n", {"slurm_logs"}),
        (
            "roles/chrony/tasks/main.yml",
            "- ansible.builtin.ping:\n",
            {"time_server", "time_client"},
        ),
        ("plugins/modules/munge_key.py", "FIX = 1\n", {"munge"}),
        (
            "clustergen/host/system/pam.py",
            "FIX = 1\n",
            {"node_login", *RUN_HOST_CODE},
        ),
        ("clustergen/host/system/logrotate.py", "FIX = 1\n", {"slurm_logs", *RUN_HOST_CODE}),
        ("clustergen/host/hardware/checks/gpu_health.py", "FIX = 1\n", RUN_HOST_CODE),
        ("clustergen/host/core/atomic.py", "# a comment\n", RUN_HOST_CODE),
    ],
)
def test_a_change_makes_due_the_roles_that_use_it(path, addition, roles, due_after):
    assert due_after(path, addition) == roles


def test_the_drivers_package_names_are_part_of_its_role(due_after):
    assert "nvidia_driver" in due_after(
        "clustergen/host/system/distributions/debian.ini", "a = b\n"
    )


def test_two_admins_with_different_pynvml_do_not_undo_each_other(tmp_path, monkeypatch):
    before = host_bundle.digest()
    (tmp_path / "pynvml.py").write_text("OLDER = True\n")
    monkeypatch.setattr(host_bundle, "_pynvml", lambda: tmp_path / "pynvml.py")
    host_bundle.digest.cache_clear()
    assert host_bundle.digest() == before


def restarted_after(path, addition, monkeypatch):
    """The roles that a plan restarts on the full-service cluster, once a shipped file has grown."""
    site = open_site(INVENTORIES / "full-service")
    seen = converged(desired_state(site))
    grow(path, addition, monkeypatch)
    due = planned_roles.by_receipts(desired_state(site), seen)
    assert due
    return {role for (_, role), work in due.items() if work.action == Action.RESTART}


@pytest.mark.parametrize(
    ("path", "addition", "roles"),
    [
        ("clustergen/findings.py", "NEW = 1\n", OWN_SERVICES),
        ("roles/sssd/tasks/main.yml", "- ansible.builtin.ping:\n", set()),
        ("roles/sssd/templates/access.conf.j2", "# it reaches the host\n", {"sssd"}),
    ],
)
def test_a_service_restarts_only_for_what_it_loads(path, addition, roles, due_after, monkeypatch):
    assert restarted_after(path, addition, monkeypatch) == roles
