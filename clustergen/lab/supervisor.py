"""The one process of a lab that lives outside its namespaces: it fetches packages and clears up.

Mounts, links, disks and processes all belong to the namespaces of the lab's init, and end with it.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from clustergen.lab import cgroups, package_cache, registry
from clustergen.sysroot import mirror


def _make_cgroups(folders: list[Path]) -> None:
    for folder in folders:
        cgroups.make(folder)
        if (folder / "cgroup.controllers").exists():
            (folder / "supervisor").mkdir()
            (folder / "supervisor/cgroup.procs").write_text("0")
            if not cgroups.v1_hierarchies():
                cgroups.delegate(folder.parent)
                cgroups.delegate(folder)


def _leave_cgroups(folders: list[Path]) -> None:
    for folder in (folder for folder in folders if (folder / "supervisor").exists()):
        for home in folder.parents:
            try:
                (home / "cgroup.procs").write_text("0")
                break
            except OSError:  # one that hands controllers down takes no process
                continue


def _run(record: Path, folders: list[Path], owner: int) -> None:
    entry_socket, (ours, theirs) = socket.socket(socket.AF_UNIX), socket.socketpair()
    entry_socket.bind(str(record.with_suffix(".sock")))
    entry_socket.listen(128)
    sockets = (entry_socket.fileno(), theirs.fileno())
    command = ["setpriv", "--pdeathsig=KILL", "unshare", "-mnpf", "--kill-child", "--mount-proc"]
    command += [sys.executable, "-P", "-m", "clustergen.lab.init_process", *map(str, sockets)]
    init = subprocess.Popen([*command, json.dumps(list(map(str, folders)))], pass_fds=sockets)
    try:
        entry_socket.close()
        theirs.close()
        listener = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        arguments = (listener, list(mirror.known_mirrors().values()))
        threading.Thread(target=package_cache.serve, args=arguments, daemon=True).start()
        os.write(1, b"ready\n")
        select.select([ours.fileno(), *([os.pidfd_open(owner)] if owner else [])], [], [])
    finally:
        init.kill()
        init.wait()


def main(folder: str, owner: str) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    record = registry.record_of(Path(folder))
    folders = cgroups.folders(f"clustergen-lab-{record.stem}")
    with registry.claim(record, folders):
        try:
            _make_cgroups(folders)
            _run(record, folders, int(owner))
        finally:
            _leave_cgroups(folders)
            registry.clear(record)


if __name__ == "__main__":
    main(*sys.argv[1:])
