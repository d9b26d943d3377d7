"""The roles, their specs and site.yml agree with each other. Nothing here contacts a host."""

import json
import re
import subprocess

import pytest
import yaml

from clustergen.deploy import routine
from clustergen.deploy.events import POINT_OF_NO_RETURN, REVERTIBLE, Play, calls_for_a_revert
from clustergen.model.loader import open_site
from clustergen.rendering import collection
from clustergen.rendering.desired import desired_state
from clustergen.rendering.folder import without_idle_plays, write_folder
from clustergen.rendering.inventory import PlaybookInputs, inventory
from clustergen.rendering.roles.packages import DISTRIBUTIONS, packages_of
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import mount_unit
from tests.support.models import BESIDE_SLURM, KEY, services
from tests.support.sites import ROOT, merged, run_ansible, write_model

FOLDERS = sorted(path.name for path in (ROOT / "roles").iterdir())
PLAYS = yaml.safe_load(collection.playbooks()["site.yml"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "key.asc").write_text(KEY)
    change = merged(yaml.safe_load(BESIDE_SLURM), services(folder))
    return open_site(write_model(folder, yaml.safe_dump(change)))


def documented(role):
    return collection.parsed(f"roles/{role}/meta/argument_specs.yml")["argument_specs"]["main"][
        "options"
    ]


@pytest.mark.parametrize("role", FOLDERS)
def test_each_public_variable_is_documented_and_has_a_default_or_is_required(role):
    defaults = collection.parsed(f"roles/{role}/defaults/main.yml")
    optional = {name for name, about in documented(role).items() if not about.get("required")}
    assert {name for name in defaults if not name.startswith("__")} == optional


def test_the_model_sets_only_variables_that_a_role_documents(site):
    for name, inputs in desired_state(site).roles.items():
        public = {key for key in {**inputs.variables, **inputs.untracked} if key[:2] != "__"}
        assert public <= {*documented(ROLES[name].folder), *documented("clustergen_host")}


@pytest.mark.parametrize(
    "role", sorted(path.parents[1].name for path in ROOT.glob("roles/*/vars/Debian.yml"))
)
def test_each_distribution_sets_every_variable_itself(role):
    debian, *others = (collection.role_variables(role, name).keys() for name in DISTRIBUTIONS)
    assert others == [debian, debian]
    # Only Debian's Slurm has the auth plugins apart, and the driver's packages depend on the host.
    assert role.startswith(("auth_", "nvidia_")) or all(
        packages_of(role, name, build)
        for name in DISTRIBUTIONS
        for build in ("distribution", "schedmd")
    )


def test_each_template_is_known_to_plan(site, tmp_path):
    others = "controllers: [head, head2], monitoring: {node_exporter: true, sampler: true}"
    others += ", idle_jobs: {}, accounts: {a: {budget: {gpu_hours: 1, period: year}}}"
    pair = write_model(tmp_path, f"{{{others}, slurm: {{state_dir: /srv/state}}}}")
    known = {
        f"{ROLES[name].folder}/templates/{template.source}.j2"
        for one in (site, open_site(pair))
        for name, inputs in desired_state(one).roles.items()
        for template in inputs.templates
    }
    assert known == {
        str(path.relative_to(ROOT / "roles")) for path in ROOT.glob("roles/*/templates/*")
    }


def test_each_role_has_a_play_and_each_play_a_group(site, tmp_path):
    write_folder(site, tmp_path)
    groups = json.loads(run_ansible(tmp_path, "inventory", "--list").stdout)["all"]["children"]
    patterns = {play["hosts"] for play in PLAYS if "hosts" in play}
    assert {f"due_{name}" for name in ROLES} <= patterns <= set(groups)


def test_only_a_play_for_an_empty_due_group_is_dropped():
    patterns = [
        "due_munge",
        "due_lmod",
        "all",
        "slurm_compute",
        "due_lmod:head",
        ["due_lmod", "head"],
    ]
    playbook = yaml.safe_dump([*({"hosts": one} for one in patterns), {"import_playbook": "a.yml"}])
    kept = without_idle_plays(
        playbook.encode(), PlaybookInputs({"munge": ["head"], "lmod": []}, {}, {})
    )
    assert [play.get("hosts") for play in yaml.safe_load(kept)] == [
        "due_munge",
        *patterns[2:],
        None,
    ]


def test_a_revertible_play_that_fails_ends_the_run():
    revertible = [play for play in PLAYS if REVERTIBLE in play.get("tags", ())]
    assert revertible and all(play["any_errors_fatal"] for play in revertible)


def test_a_revert_goes_by_tags_whatever_the_plays_are_called():
    plain, undoable, final = Play("a"), Play("b", [REVERTIBLE]), Play("c", [POINT_OF_NO_RETURN])
    assert calls_for_a_revert([plain, undoable], [undoable])
    assert not calls_for_a_revert([plain, undoable], [plain])
    assert not calls_for_a_revert([undoable, plain], [plain])
    assert not calls_for_a_revert([final, undoable], [undoable])
    assert not calls_for_a_revert([], [])


def test_the_role_and_the_plan_name_the_mount_unit_as_systemd_does(tmp_path):
    paths = ["/home", "/srv/my-homes/", "/a+b/c@d.e_f"]
    escape = ["systemd-escape", "--path", "--suffix=mount", *paths]
    expected = subprocess.run(escape, capture_output=True, text=True, check=True).stdout.split()
    (tmp_path / "hosts").write_text(
        "".join(f"h{n} home_client_path={p}\n" for n, p in enumerate(paths))
    )
    variables = ("-i", "hosts", "-f1", "-e", f"@{ROOT}/roles/home_client/vars/main.yml")
    # debug runs on this machine, and contacts no host.
    shown = run_ansible(
        tmp_path, "adhoc", "all", "-m", "debug", "-a", "var=__home_client_unit", *variables
    )
    assert list(map(json.loads, re.findall(r'_unit": (".*")', shown.stdout))) == expected
    assert list(map(mount_unit, paths)) == expected


def tasks_of(owner):
    """Those of a play, with its roles' tasks in their places."""
    for role in owner.get("roles", ()):
        yield from collection.parsed(f"roles/{role.rpartition('.')[2]}/tasks/main.yml")
    for task in owner.get("tasks", ()):
        if role := task.get("ansible.builtin.import_role"):
            yield from collection.parsed(
                f"roles/{role['name'].rpartition('.')[2]}/tasks/{role['tasks_from']}.yml"
            )
        else:
            yield task


@pytest.mark.parametrize("name", routine.STEPS)
def test_a_routine_step_stands_for_all_that_its_play_does(name):
    (play,) = (play for play in PLAYS if name in play.get("tags", ()))
    tasks = [task["name"] for task in tasks_of(play)]
    if play["hosts"] == "due_slurmctld":  # the role's receipt vouches for its other tasks
        assert routine.STEPS[name].task in tasks
    else:
        assert tasks == [routine.STEPS[name].task]


def test_no_group_variable_hides_one_of_the_plan(site):
    orders = PlaybookInputs({}, {"__slurmctld_awaited": "only-this"}, {})
    text = inventory(desired_state(site), orders)
    assert re.findall(r"__slurmctld_awaited: (.*)", text) == ["only-this"]
