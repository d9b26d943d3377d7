"""`ansible-doc` shows every module, with the options that the module really takes."""

import importlib
import json

import pytest

from clustergen.model.loader import open_site
from clustergen.rendering import collection
from clustergen.rendering.folder import write_folder
from tests.support.sites import ROOT, TUTORIAL, run_ansible

MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    write_folder(open_site(TUTORIAL), folder := tmp_path_factory.mktemp("rendered"))
    names = (f"clustergen.slurm.{module}" for module in MODULES)
    done = run_ansible(folder, "doc", "--playbook-dir", ".", "--json", *names)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def facts(options):
    keys = ("required", "default", "choices", "elements")
    return {
        name: {"type": about.get("type", "str"), **{key: about.get(key) for key in keys}}
        for name, about in options.items()
        if not name.startswith("host_code_")
    }


@pytest.mark.parametrize("module", MODULES)
def test_the_page_of_a_module(module, shown):
    page = shown[f"clustergen.slurm.{module}"]
    arguments = importlib.import_module(f"plugins.modules.{module}").ARGUMENTS
    assert facts(page["doc"]["options"]) == facts(arguments)
    assert f"clustergen.slurm.{module}:" in page["examples"]


def test_every_module_gets_the_host_code_and_has_a_unit_test():
    routes = collection.parsed("meta/runtime.yml")["plugin_routing"]["modules"]
    assert sorted(name for name in routes if "action_plugin" in routes[name]) == MODULES
    tests = (ROOT / "tests/modules/test_modules.py").read_text()
    assert [module for module in MODULES if f'"{module}"' not in tests] == []
