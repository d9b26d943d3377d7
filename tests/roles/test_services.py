"""Each optional service has one home: a file in services/, and at most one in host/services/."""

import ast

import pytest

from clustergen import Refused
from clustergen.deploy import secrets
from clustergen.model.loader import open_site
from clustergen.rendering.desired import desired_state
from clustergen.rendering.roles.table import ROLES
from tests.support.sites import ROOT, write_model

OPTIONAL = [spec for spec in ROLES.values() if spec.optional]
# These name a field of the model, or one of Slurm's programs, that is called as a role is.
SAME_WORD = {
    "clustergen/lab/fit.py": {"node_exporter", "apptainer", "pyxis"},
    "clustergen/planning/model_costs.py": {"pyxis"},
    "clustergen/rendering/grafana.py": {"prometheus"},
    "clustergen/host/slurm/keys.py": {"sackd"},
}
# The accounts ask whether users come from a directory, and cannot import a service to find out.
EXCEPTIONS = {"clustergen/host/slurm/accounts.py": {"sssd"}}


def test_no_optional_role_is_named_outside_its_own_files():
    names = {name for spec in OPTIONAL for name in (spec.name, spec.group, spec.folder)}
    found = {}
    for path in (*ROOT.glob("clustergen/**/*.py"), *ROOT.glob("plugins/**/*.py")):
        name = path.relative_to(ROOT)
        if path.parent.name != "services" and name.parts[1] != "model":
            nodes = ast.walk(ast.parse(path.read_text()))
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            found[str(name)] = texts & names
    assert {name: texts for name, texts in found.items() if texts} == SAME_WORD | EXCEPTIONS


def test_each_file_of_a_service_is_in_use():
    def stems(folder):
        return {path.stem for path in ROOT.glob(f"{folder}/*.py")} - {"__init__", "spec"}

    assert stems("clustergen/services") == {spec.folder for spec in OPTIONAL}
    assert stems("clustergen/host/services") <= {spec.name for spec in OPTIONAL}


SECRETS = {
    "slurmdbd": "accounting: {database: {password_env: SECRET}}",
    "slurm_watch": "notices: {webhook_env: SECRET}",
    "mail_login": "notices: {mail: {relay: smtp.example, user: slurm, password_env: SECRET}}",
    "alertmanager": "monitoring: {prometheus: head, alerts: {webhook_env: SECRET}}",
    "sssd": "directory: {url: 'ldaps://a.example', base: dc=a, bind_dn: cn=a, password_env: SECRET}",
}


@pytest.mark.parametrize("role", [name for name, spec in ROLES.items() if spec.secret_file])
def test_every_secret_is_read_compared_and_refused_in_the_same_way(role, tmp_path, monkeypatch):
    site, digests = open_site(write_model(tmp_path, SECRETS[role])), []
    assert role not in secrets.desired_with_secrets(site).secrets  # the hosts keep theirs
    assert ["SECRET is not set" in one.message for one in secrets.lacking(site, [role])] == [True]
    for text in ("https://a.example/1", "https://a.example/1\r\n", "https://a.example/2"):
        monkeypatch.setenv("SECRET", text)
        digests.append(secrets.desired_with_secrets(site).secrets[role])
    assert digests[0] == digests[1] != digests[2]
    monkeypatch.setenv("SECRET", "https://a.example/hush\nmore")
    with pytest.raises(Refused, match="several lines") as refusal:
        secrets.desired_with_secrets(site)
    assert "hush" not in str(refusal.value)


def test_the_plan_and_the_role_agree_on_the_files_that_slurmctld_loads(tmp_path):
    change = """
    slurm: {version: '26.05'}
    topologies: {tree: {default: true, switches: {leaf: {nodes: gpu}}}}
    """
    desired = desired_state(open_site(write_model(tmp_path, change)))
    assert "/etc/slurm/topology.yaml" in desired.controller_reads
    assert [*desired.controller_reads] == desired.roles["slurmctld"].untracked["slurmctld_reads"]
