"""Runs a page of the manual in a lab, from top to bottom.

| On the page | The test |
|---|---|
| a `yaml` block, or `<!-- model: YAML -->` | lays it over the lab's cluster.yaml |
| `<!-- lab: COMMAND -->` | runs, as root, what the text only describes, such as a GPU failing |
| a `console` block | runs each command as the admin, answers y to a question, and compares the output |

With CLUSTERGEN_RECORD_MANUAL set, output that differs is written into the page instead.
"""

import os
import re
import shlex
import subprocess

from clustergen.lab.package_cache import over_http
from clustergen.sysroot.mirror import mirror_of

_STEP = re.compile(
    r"(?ms)^(?P<skipped><!-- The lab has this model already. -->\n)?```(?P<language>yaml|console)\n(?P<block>.*?)^```"
    r"|^<!-- (?P<kind>lab|model): (?P<hidden>.*?) -->"
)
_COMMAND = re.compile(r"(?m)^(?:(\w+)@(\w+))?[$#] (.*)\n")
_VARIES = re.compile(
    r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d(?::?\d\d)?|(?<=/)tmp/pytest\S*|\d+\.\d+\.\d+(?=$)"
)
_FUNCTIONS = r"""
on() { host=$1; shift; ssh -F ssh_config $host "$@"; }
wait_until() { for try in $(seq 150); do eval "$1" && return; sleep 0.4; done; return 1; }
await_slurmd() { wait_until "on $1 systemctl is-active slurmd && ! on controller01 sinfo -hn $1 -o %T | grep -F '*'"; }
start_job() {
    on controller01 "rm -f /home/user1/go; runuser -l user1 -c \"sbatch -w $1 --gres=gpu:1 --wrap 'until test -e go; do sleep 1; done'\""
    wait_until "on controller01 squeue -h -t running -w $1 | grep ."
}
end_job_once_drained() {
    on controller01 "systemd-run sh -c 'until sinfo -hn $1 -o %T | grep drain; do sleep 1; done; sleep 4; touch /home/user1/go'"
}
"""


def matches(shown, printed):
    """A line of `...` stands for any lines, and `...` within a line for any text. Times may differ."""

    def pattern(line):
        parts = (".*".join(map(re.escape, part.split("..."))) for part in _VARIES.split(line))
        return (
            r"(?:.*\n)*?" if line.strip() == "..." else f"(?:{_VARIES.pattern})".join(parts) + "\n"
        )

    return bool(re.fullmatch("".join(map(pattern, shown.splitlines())), printed, re.M))


def _run(lab, shell, command):
    """On a terminal at which someone has typed y."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    try:
        done = subprocess.run(
            shell(_FUNCTIONS + command),
            cwd=lab.folder,
            stdin=terminal,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    text = re.sub(r"\[y/N\]: *", "[y/N]: y\n", done.stdout)
    return done.returncode, "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def _console(lab, block):
    """The block as it should read."""
    commands, result = list(_COMMAND.finditer(block)), ""
    for command, end in zip(commands, [*(one.start() for one in commands[1:]), None], strict=True):
        (user, host, line), shown = command.groups(), block[command.end() : end]
        line = f"on {host} -n -l {user} {shlex.quote(line)}" if host else line
        status, printed = _run(lab, lab.admins_shell, line)
        if os.environ.get("CLUSTERGEN_RECORD_MANUAL"):
            shown = shown if matches(shown, printed) else printed
        else:
            assert matches(shown, printed), f"{command[0]}{printed}"
            assert status == ("error[" in shown), f"{command[0]}{printed}"
        result += command[0] + shown
    return result


def follow(lab, page):
    def carry_out(step):
        if step["kind"] == "lab":
            status, printed = _run(lab, lab.shell, step["hidden"])
            assert status == 0, f"{step['hidden']}\n{printed}"
        elif step["kind"] == "model":
            lab.change(
                step["hidden"].replace("DEBIAN_MIRROR", repr(over_http(mirror_of("Debian"))))
            )
        elif step["language"] == "console":
            return f"```console\n{_console(lab, step['block'])}```"
        elif not step["skipped"]:
            lab.change(step["block"])
        return step[0]

    text = page.read_text()
    if (recorded := _STEP.sub(carry_out, text)) != text:
        page.write_text(recorded)
