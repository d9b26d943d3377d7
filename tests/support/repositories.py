"""A site's own apt repository, signed, and served by a lab host."""

import hashlib
import io
import subprocess
import tarfile

from clustergen.lab.access import ssh_command
from tests.support.labs import eventually

PORT = 8099


def shell(command, cwd):
    done = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def stand_in(folder, name, version, depends="", files=None, fields=None):
    """A package with next to nothing in it. A file of DEBIAN/ is one of its scripts."""
    tree = folder / f"{name}_{version}"
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: tests\n"
    more = {"Depends": depends, **(fields or {}), "Description": "a stand-in"}
    control += "".join(f"{key}: {value}\n" for key, value in more.items() if value)
    for path, text in {"DEBIAN/control": control, **(files or {})}.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)
        (tree / path).chmod(0o755)
    shell(f"dpkg-deb -Zgzip --build {tree.name} && rm -r {tree.name}", folder)


def upload(lab, host, members, target):
    """`members` maps each name under `target` to a file or folder of this machine."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, path in members.items():
            archive.add(path, name)
    command = [*ssh_command(lab.folder, host), f"mkdir -p {target} && tar -xf - -C {target}"]
    subprocess.run(command, input=buffer.getvalue(), check=True)


def download(lab, host, source, folder):
    done = subprocess.run(
        [*ssh_command(lab.folder, host), f"tar -cf - -C {source} ."],
        capture_output=True,
        check=True,
    )
    folder.mkdir()
    subprocess.run(["tar", "-xf", "-", "-C", folder], input=done.stdout, check=True)


def publish(lab, host, folder):
    """Serves the folder's packages. Returns the repository as the model declares it."""
    entries = [
        shell(f"dpkg-deb --field {deb.name}", folder)
        + f"Filename: ./{deb.name}\nSize: {deb.stat().st_size}\n"
        + f"SHA256: {hashlib.sha256(deb.read_bytes()).hexdigest()}\n"
        for deb in sorted(folder.glob("*.deb"))
    ]
    index = "\n".join(entries).encode()
    (folder / "Packages").write_bytes(index)
    (folder / "Release").write_text(
        "Date: Mon, 01 Jan 2024 00:00:00 UTC\n"
        f"SHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} Packages\n"
    )
    gpg = "gpg --homedir keys --batch --quiet"
    shell(
        f"mkdir -m 700 keys && {gpg} --passphrase '' --quick-generate-key repository ed25519 sign"
        f" && {gpg} --clearsign -o InRelease Release && {gpg} --armor -o key.asc --export"
        " && gpgconf --homedir keys --kill gpg-agent && rm -r keys",
        folder,
    )
    upload(lab, host, {".": folder}, "/srv/packages")
    lab.sh(f"systemd-run python3 -m http.server -d /srv/packages {PORT}", host)
    eventually(lambda: lab.answer(host, f"ss -Hltn sport = {PORT}"))
    address = lab.address(host)
    for name in lab.hosts:  # past the lab's cache, which serves Debian alone
        rule = f'Acquire::http::Proxy::{address} "DIRECT";'
        lab.sh(f"echo '{rule}' > /etc/apt/apt.conf.d/60own", name)
    return {"url": f"http://{address}:{PORT}/", "suite": "./", "key": str(folder / "key.asc")}
