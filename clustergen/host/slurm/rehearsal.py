"""Has Slurm's own daemons try new files before they go live, beside the ones that are running."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import Finding, error, warning
from clustergen.host.core.programs import exists, run
from clustergen.host.slurm import slurmd_program

SCRATCH = "@SCRATCH@"  # stands for the folder in the files
_LIVE = Path("/etc/slurm")
# With auth/slurm, slurmctld would replace the live one's socket, so it gets a /run of its own.
# With 127.0.0.1 as the only address, slurmctld's look-ups fail.
_CONTROLLER = """\
ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit 99
mount --rbind /etc/slurm "$1/live" && mount --bind "$1/conf" /etc/slurm || exit 99
mount --rbind /run "$1/run" && mount -t tmpfs -o mode=755 tmpfs /run || exit 99
for entry in "$1"/run/*; do
  case "${entry##*/}" in slurm|slurmctld|slurmdbd) ;; *) ln -s "$entry" /run ;; esac
done
install -d -o "$2" /run/slurmctld
export SLURM_CONF=/etc/slurm/slurm.conf
hostname rehearsal
slurmctld -D >"$1/said" 2>&1 &
while kill -0 $! 2>/dev/null; do
  [ -n "$(ss -Hltn)" ] && scontrol show partition >/dev/null 2>&1 && exit 0
  sleep 0.05
done
exit 1
"""


def _grave(text: str) -> str:
    lines = [
        line
        for line in text.splitlines()
        if re.search("fatal|error", line) and "mpi" not in line.lower()
    ]
    return "".join(f"\n    {line}" for line in (lines or text.splitlines())[-4:])


def _lay_out(folder: Path, files: Mapping[str, str], live: Path) -> None:
    """The new files, among links to the others. A key is thus read in place, and never copied.

    `live` is where the daemon will find what /etc/slurm holds now.
    """
    (folder / "conf").mkdir()
    for path in (path for path in _LIVE.glob("*") if path.name not in files):
        target = Path(os.path.realpath(path))
        if target.is_relative_to(_LIVE.resolve()):
            target = live / target.relative_to(_LIVE.resolve())
        (folder / "conf" / path.name).symlink_to(target)
    for name, text in files.items():
        content = text.replace(SCRATCH, str(folder)).encode(errors="surrogateescape")
        (folder / "conf" / name).write_bytes(content)


def _controller(folder: Path, user: str) -> Iterator[Finding]:
    for name in ("state", "live", "run"):
        (folder / name).mkdir()
    shutil.chown(folder / "state", user)
    command = ("unshare", "-mnupf", "--kill-child", "--mount-proc", "sh", "-c", _CONTROLLER, "sh")
    result = run(*command, str(folder), user, timeout=120)
    if result.status == 1 and (folder / "said").exists():
        said = _grave((folder / "said").read_text(errors="replace"))
        message = f"a scratch slurmctld does not start on the new files:{said}"
        yield error("files-refused", message, "correct the model; nothing was changed")
    elif not result.ok:
        message = f"no scratch slurmctld could try the new files: {result.complaint}"
        yield warning("not-judged", message, "install iproute2 and util-linux on the controller")


def _node(folder: Path, node: str, gpus: int, devices: Sequence[str]) -> Iterator[Finding]:
    fix = "correct the model or the hardware, or mark the host down; nothing was changed"
    if absent := [path for path in devices if not Path(path).exists()]:  # slurmd would wait 20 s
        yield error(
            "files-refused", f"the new gres.conf names {absent[0]}, which does not exist", fix
        )
        return
    result = slurmd_program.list_gres("-f", str(folder / "conf/slurm.conf"), "-N", node)
    said = result.out + result.err
    counted = sum(map(int, re.findall(r"Gres Name=gpu .*?Count=(\d+)", said)))
    if not result.ok or counted < gpus or "Invalid GRES" in said:
        message = f"`slurmd -G` finds {counted} of {gpus} GPUs with the new files:{_grave(said)}"
        yield error("files-refused", message, fix)


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def on_the_controller(files: Mapping[str, str], user: str) -> list[Finding]:
    with _scratch() as folder:
        _lay_out(folder, files, folder / "live")
        return list(_controller(folder, user)) if exists("slurmctld") else []


def on_a_node(
    files: Mapping[str, str], node: str, gpus: int, devices: Sequence[str]
) -> list[Finding]:
    with _scratch() as folder:
        _lay_out(folder, files, _LIVE.resolve())
        return list(_node(folder, node, gpus, devices)) if exists("slurmstepd") else []
