import marshal
import subprocess
import sys
import zipfile

import pytest

from tests.support.sites import ROOT

LAUNCHER = """
import sys
from clustergen.host.core import module_runner
module_runner.CACHE = sys.argv.pop(1)
module_runner.main(sys.argv[1:])
"""


@pytest.fixture
def run(tmp_path):
    def run(source, cache=tmp_path / "cache", piped=True):
        payload, wrapper = tmp_path / "ansible_ping_payload.zip", tmp_path / "wrapper.py"
        with zipfile.ZipFile(payload, "w") as archive:
            archive.writestr("sent/__init__.py", "")
            archive.writestr("sent/module.py", source)
        program = f"""
import runpy, sys
secret = "an argument of the task"
sys.path.insert(0, {str(payload)!r})
if __name__ == "__main__":
    runpy.run_module("sent.module", run_name="__main__")
"""
        wrapper.write_text(program)
        command = [sys.executable, "-c", LAUNCHER, cache, *([] if piped else [wrapper])]
        return subprocess.run(command, input=program, text=True, capture_output=True, cwd=ROOT)

    return run


@pytest.mark.parametrize("piped", [True, False])
def test_a_module_runs_as_under_python(run, piped, tmp_path):
    done = run("print(__name__, __file__); raise SystemExit(3)", piped=piped)
    assert done.stdout == f"__main__ {tmp_path}/ansible_ping_payload.zip/sent/module.py\n"
    assert done.returncode == 3


def test_the_same_code_is_compiled_once_and_other_code_anew(run, tmp_path):
    assert run("print('first')").stdout == "first\n"
    cached = {path: path.read_bytes() for path in (tmp_path / "cache").iterdir()}
    assert not any(b"an argument" in content for content in cached.values())
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o700
    (own,) = (path for path in cached if b"first" in cached[path])
    own.write_bytes(marshal.dumps(compile("print('cached')", "", "exec")))
    assert run("print('first')").stdout == "cached\n"
    assert run("print('other')").stdout == "other\n"


def test_a_module_runs_where_nothing_can_be_cached(run):
    assert run("print('ran')", cache="/dev/null/cache").stdout == "ran\n"
