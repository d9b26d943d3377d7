"""A full or closed stdout or stderr."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.sites import TUTORIAL

CLUSTERGEN = [sys.executable, "-m", "clustergen"]


def redirected(redirection, *command):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh", *map(str, command)]
    return subprocess.run(shell, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space left"), (">&-", "Bad file descriptor")]
)
@pytest.mark.parametrize(
    "words", [["check", TUTORIAL], ["check", "nowhere", "--json"], ["schema"], ["--help"]], ids=str
)
def test_a_stdout_that_takes_nothing_is_one_finding_on_stderr(words, redirection, cause):
    done = redirected(redirection, *CLUSTERGEN, *words)
    first, _ = done.stderr.splitlines()
    assert first.startswith("stdout: error[unwritable-output]") and cause in first
    assert done.returncode == (2 if "nowhere" in words else 1)


def test_a_reader_that_left_gets_no_message():
    source, sink = os.pipe()
    os.close(source)
    done = subprocess.run([*CLUSTERGEN, "check", TUTORIAL], stdout=sink, stderr=subprocess.PIPE)
    os.close(sink)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_progress_that_cannot_be_shown_stops_nothing_and_stays_out_of_stdout(redirection):
    script = (
        "from clustergen import cli\n"
        "from clustergen.cli import check\n"
        "def work():\n"
        "    cli.results.say('progress')\n"
        "    cli.results.finish([], True, '')\n"
        "check.check = work\n"
        "cli.main()"
    )
    done = redirected(redirection, sys.executable, "-c", script, "check")
    assert done.returncode == 0 and json.loads(done.stdout) == {"findings": []}
