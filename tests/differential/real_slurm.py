"""Asks real daemons of one release what they make of a set of Slurm's files."""

import base64
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from clustergen import host_bundle
from clustergen.lab import image

RELEASES = tuple(image.SUITES)
_INSIDE = Path(__file__).with_name("inside.py")


class RealSlurm(contextlib.ExitStack):
    """Where CLUSTERGEN_VERDICTS names a folder, answers are kept there for the next run."""

    def __init__(self, release):
        super().__init__()
        self.release, self.process = release, None
        folder = os.environ.get("CLUSTERGEN_VERDICTS")
        self.kept = Path(folder or self.enter_context(tempfile.TemporaryDirectory()), release)
        self.kept.mkdir(parents=True, exist_ok=True)

    def _start(self):
        root = image.root(image.SUITES[self.release], image.SLURM_PACKAGES)
        scratch = self.enter_context(tempfile.TemporaryDirectory())
        isolated = ("setpriv", "--pdeathsig=KILL", "unshare", "-mnupif", "--kill-child")
        command = [*isolated, sys.executable, _INSIDE, root, scratch]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return self.enter_context(subprocess.Popen(command, **pipes))

    def judge(self, files, names, nodes=(), ask=(), start_slurmd=False):
        """`names` are made to resolve, and `slurmd -G` is run for each of `nodes`."""
        request = json.dumps(
            {
                "files": files,
                "names": names,
                "nodes": nodes,
                "ask": ask,
                "start_slurmd": start_slurmd,
            },
            sort_keys=True,
        )
        path = self.kept / hashlib.sha256(request.encode()).hexdigest()
        if not path.exists():
            path.write_text(self._ask(request))
        return json.loads(path.read_text())

    def _ask(self, request):
        self.process = self.process or self._start()
        print(request, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, "the process that starts the daemons has ended"
        return answer

    def play(self, scenario, files, names):
        """What `main` of the file `scenario` returns, when it runs beside small_cluster.py."""
        clock = Path(self.enter_context(tempfile.TemporaryDirectory()), "clock.so")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", clock, _INSIDE.with_name("clock.c")], check=True
        )
        paths = {"scenario.py": scenario, "clock.so": clock}
        paths["small_cluster.py"] = _INSIDE.with_name("small_cluster.py")
        code = {name: path.read_bytes() for name, path in paths.items()}
        code["host_code.zip"] = host_bundle.archive()
        code = {name: base64.b64encode(content).decode() for name, content in code.items()}
        answer = json.loads(self._ask(json.dumps({"files": files, "names": names, "code": code})))
        assert not answer["error"], answer["out"] + answer["error"]
        return json.loads(answer["out"])
