"""Beside a site's own rules, real logrotate rotates each of Slurm's logs, and by one rule only."""

import os
import shutil
import subprocess

import pytest

from clustergen.host.system import logrotate
from clustergen.rendering.roles import templates
from clustergen.services.spec import Inputs, Template

pytestmark = pytest.mark.skipif(
    not shutil.which("logrotate") or os.getuid() != 0, reason="needs logrotate, and root"
)


@pytest.mark.parametrize(
    ("file", "rule"),
    [
        ("d/site", "LOG/*.log {\n missingok\n}"),
        ("d/site", "LOG/slurm/*.log {\n missingok\n}"),
        ("d/site", "LOG/*/slurm[cd].log{\n missingok\n}"),
        ("d/site", "LOG/slurm/slurm[^d].log {\n missingok\n}"),
        ("d/site", "'LOG/slurm/slurmd.log'\nLOG/other.log\n{\n missingok\n}"),
        ("d/site", '"LOG/a LOG/slurm/slurmd.log" {\n missingok\n}'),
        ("d/site", "# LOG/slurm/slurmd.log\nLOG/a {\n missingok\n}"),
        ("d/site", "LOG/a {\n missingok\n postrotate\n f() {\n }\n LOG/slurm/* {\n endscript\n}"),
        ("d/slurmd.dpkg-old", "LOG/slurm/slurmd.log {\n}"),
        ("d/slurmd.disabled", "LOG/slurm/slurmd.log {\n}"),
        ("logrotate.conf", "LOG/slurm/slurmd.log {\n}"),
        ("more/slurm", "LOG/slurm/slurmd.log {\n}"),
    ],
)
def test_the_log_has_exactly_one_rule(file, rule, tmp_path, monkeypatch):
    for folder in ("d", "more", "log/slurm"):
        (tmp_path / folder).mkdir(parents=True)
    log, main, ours = (tmp_path / n for n in ("log/slurm/slurmd.log", "logrotate.conf", "d/ours"))
    log.write_text("a line\n")
    main.write_text(f"include {tmp_path}/d\ninclude {tmp_path}/more\n")
    with (tmp_path / file).open("a") as stream:
        print(rule.replace("LOG", f"{tmp_path}/log"), file=stream)
    monkeypatch.setattr(logrotate, "_OURS", ours)
    monkeypatch.setattr(logrotate, "_MAIN", main, raising=False)
    for _ in "12":  # the second time, our own rule is there
        found = {"__slurm_logs_info": {"unrotated": logrotate.unrotated({"slurmd": str(log)})}}
        ours.write_text(templates.fill("slurm_logs", Template("logrotate", ""), Inputs(), found))
        command = ["logrotate", "--debug", "--state", tmp_path / "status", main]
        said = subprocess.run(command, capture_output=True, text=True).stderr
        assert said.count(f"considering log {log}\n") == 1 and "duplicate" not in said
