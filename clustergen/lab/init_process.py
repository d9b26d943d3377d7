"""Process 1 of a lab's namespaces. It boots the hosts, and connects SSH clients to them."""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from clustergen.findings import Json
from clustergen.lab import cgroups, package_cache
from clustergen.lab.host_setup import GATEWAY, Host, set_up_host

_WORK = Path("/run/lab")
_REBOOT = 133  # systemd-nspawn's status when its host asks for one
_BOOT_SECONDS = 180


def _run(*command: str | Path, stdin: str = "") -> None:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}")


class Init:
    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders
        self.hosts: dict[str, Host] = {}
        self.running: dict[str, threading.Thread] = {}
        self.kept = False
        self.booting = threading.Lock()

    def _install(self, host: Host) -> None:
        """Its disk is memory, over the image."""
        home = _WORK / host.name
        for name in ("upper", "work", "root"):
            (home / name).mkdir(parents=True)
        layers = f"lowerdir={host.image},upperdir={home}/upper,workdir={home}/work"
        _run("mount", "-t", "overlay", "overlay", "-o", layers, home / "root")
        set_up_host(home / "root", host)

    def await_power_off(self, host: Host) -> None:
        self.running[host.name].join(_BOOT_SECONDS)
        if self.running[host.name].is_alive():
            raise OSError(f"{host.name} has not powered off in {_BOOT_SECONDS} s")

    def wipe(self, host: Host) -> None:
        """Gives a host that was powered off a blank disk, as if it had been replaced."""
        self.await_power_off(host)
        _run("umount", _WORK / host.name / "root")
        shutil.rmtree(_WORK / host.name)
        self._install(host)
        self.boot([host])

    def _build(self, host: Host) -> None:
        self._install(host)
        number = len(self.hosts)
        outside = f"netns add {host.name}\n"
        outside += f"link add v{number} master lab up type veth peer eth0 netns {host.name}\n"
        _run("ip", "-batch", "-", stdin=outside)
        inside = f"address add {host.address}/16 dev eth0\nlink set eth0 up\nlink set lo up\n"
        _run("ip", "-netns", host.name, "-batch", "-", stdin=inside)
        self.hosts[host.name] = host

    def _power(self, host: Host) -> None:
        home, own = _WORK / host.name, [folder / f"host-{host.name}" for folder in self.folders]
        joins = "".join(f"echo $$ > {shlex.quote(str(folder))}/cgroup.procs; " for folder in own)
        command = ["sh", "-ec", f'{joins}exec "$@"', "sh", "systemd-nspawn", "--boot", "--quiet"]
        # A console that nobody reads fills up, and then stops systemd.
        command += ["--register=no", "--keep-unit", "--settings=no", "--console=read-only"]
        command += ["--resolv-conf=off", "--timezone=off", "--link-journal=no"]
        command += ["--capability=CAP_IPC_LOCK,CAP_NET_ADMIN", "--system-call-filter=bpf"]
        command += [f"--machine=host-{host.address}", f"--hostname={host.hostname}"]
        command += [f"--directory={home}/root", f"--network-namespace-path=/run/netns/{host.name}"]
        for path in host.shared:
            (_WORK / ".shared" / path.lstrip("/")).mkdir(parents=True, exist_ok=True)
            command.append(f"--bind={_WORK}/.shared{path}:{path}")
        environment = {**os.environ, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
        status = _REBOOT
        with (home / "log").open("w") as log:
            while status == _REBOOT:
                for folder in own:
                    cgroups.remove(folder)
                    cgroups.make(folder)
                status = subprocess.call(command, env=environment, stdout=log, stderr=log)

    def _await(self, host: Host) -> None:
        deadline = time.monotonic() + _BOOT_SECONDS
        while self.running[host.name].is_alive() and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                socket.create_connection((host.address, host.port), 1).close()
                return
            time.sleep(0.1)
        raise OSError(f"{host.name} did not boot: {(_WORK / host.name / 'log').read_text()[-800:]}")

    def boot(self, hosts: list[Host]) -> None:
        """Those that are new, or that were powered off."""
        with self.booting:
            for host in hosts:
                if host.name not in self.hosts:
                    self._build(host)
                if host.name not in self.running or not self.running[host.name].is_alive():
                    thread = threading.Thread(target=self._power, args=(self.hosts[host.name],))
                    self.running[host.name] = thread
                    thread.start()
            for host in hosts:
                self._await(self.hosts[host.name])

    def _connect(self, name: str, port: int, ssh: int) -> None:
        known = (h for h in self.hosts.values() if name.lower() in (h.name.lower(), h.address))
        host = next(known, None)
        if not host:
            raise OSError(f"{name} is no host of this lab; `clustergen lab up` boots new ones")
        if not self.running[host.name].is_alive():
            raise OSError("it is powered off; `clustergen lab start` boots it")
        with socket.create_connection((host.address, port), 10) as connection:
            connection.setblocking(True)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with socket.socket(fileno=os.dup(ssh)) as client:
                socket.send_fds(client, [b"\0"], [connection.fileno()])

    def _carry_out(self, request: Json, descriptors: list[int]) -> Json:
        if "connect" in request:
            self._connect(request["connect"], request["port"], descriptors[0])
        elif "boot" in request:
            self.boot([Host(**host) for host in request["boot"]])
        elif "stopped" in request:
            self.await_power_off(self.hosts[request["stopped"]])
        elif "start" in request:
            self.boot([self.hosts[request["start"]]])
        elif "wipe" in request:
            self.wipe(self.hosts[request["wipe"]])
        elif "down" in request:
            os._exit(0)
        return {"addresses": {name: host.address for name, host in self.hosts.items()}}

    def answer(self, client: socket.socket) -> None:
        """The first client holds the lab: unless it says keep before it leaves, the lab ends."""
        with client, contextlib.suppress(OSError):
            first, descriptors, _, _ = socket.recv_fds(client, 1, 1)
            request = json.loads(first + client.makefile("rb").readline() or b"{}")
            try:
                reply = self._carry_out(request, descriptors)
            except OSError as problem:
                reply = {"error": str(problem)}
            for descriptor in descriptors:
                os.close(descriptor)
            client.sendall(json.dumps(reply).encode() + b"\n")
            if "hold" in request:
                self.kept = self.kept or client.recv(4) == b"keep"
        if "hold" in request and not self.kept:
            os._exit(1)


def main(entry_socket: str, supervisor: str, folders: str) -> None:
    os.umask(0o022)
    _run("mount", "-t", "tmpfs", "-o", "mode=755,size=75%", "tmpfs", "/run")
    bridge = f"link add lab up type bridge\naddress add {GATEWAY}/16 dev lab\nlink set lo up\n"
    _run("ip", "-batch", "-", stdin=bridge)
    outside = socket.socket(fileno=int(supervisor))
    with socket.create_server((GATEWAY, package_cache.PORT), backlog=128) as listener:
        socket.send_fds(outside, [b"\0"], [listener.fileno()])
    init, entrance = (
        Init(list(map(Path, json.loads(folders)))),
        socket.socket(fileno=int(entry_socket)),
    )
    entrance.settimeout(60)  # for `lab up`, which may have died already
    while True:
        client, _ = entrance.accept()
        entrance.settimeout(None)
        threading.Thread(target=init.answer, args=(client,), daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
