"""Finds those of Slurm's logs that no package or admin rotates."""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_MAIN = Path("/etc/logrotate.conf")
_OURS = Path("/etc/logrotate.d/clustergen")
# In a folder that it includes, logrotate skips these.
_LEFTOVER = re.compile(
    r"(,v|~|\.(bak|cfsaved|disabled|swp|rpm(new|orig|save)|rhn-cfg-tmp-.*"
    r"|(dpkg|ucf)-(bak|del|dist|new|old|tmp)))$"
)
_SCRIPT = r"(?ms)^\s*((pre|post)rotate|(first|last)action|preremove)\b.*?^\s*endscript\b"


def _patterns(text: str) -> Iterator[str]:
    """The logs that the rules name. A path in a script or after a directive is not one."""
    for line in re.findall(r"""(?m)^\s*(["'/][^{\n]*)""", re.sub(_SCRIPT, "", text)):
        yield from map("".join, re.findall(r""""([^"]*)"|'([^']*)'|(\S+)""", line))


def _matches(path: str, pattern: str) -> bool:
    """As in a shell, where * stands for no slash."""
    names, globs = Path(path).parts, Path(pattern.replace("[^", "[!")).parts
    return len(names) == len(globs) and all(map(fnmatch.fnmatchcase, names, globs))


def _other_rules() -> str:
    """All that logrotate reads, or will read once it is installed, except our own file."""
    pending, texts = [_MAIN, _OURS.parent], {_OURS: ""}
    for path in pending:
        if path.is_dir():
            pending += (p for p in path.iterdir() if p.is_file() and not _LEFTOVER.search(p.name))
        elif path.is_file() and path not in texts:
            texts[path] = path.read_text(errors="replace")
            pending += map(Path, re.findall(r"(?m)^\s*include[ \t=]+(/\S+)", texts[path]))
    return "\n".join(texts.values())


def unrotated(logs: Mapping[str, str]) -> dict[str, str]:
    """From each daemon's log to the daemon. logrotate refuses a log that two rules name."""
    taken = list(_patterns(_other_rules()))
    return {
        path: daemon
        for daemon, path in logs.items()
        if not any(_matches(path, pattern) for pattern in taken)
    }
