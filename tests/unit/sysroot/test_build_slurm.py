"""`build-slurm` and `lab up --system`, up to the point where a root would be made."""

import contextlib
import functools
import hashlib
import io
import json
import socket
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clustergen import check, load, render
from clustergen.build import clean_root, repository, source
from clustergen.findings import Refused
from clustergen.sysroot import cache
from clustergen.sysroot.systems import SYSTEMS
from tests.support.models import KEY
from tests.support.sites import write_model

CONTENTS = "".join(
    f"-rw-r--r-- root/root 1 ./usr/lib/slurm/{name}.so\n"
    for name in "gpu_nvml mpi_pmix_v4 auth_jwt cgroup_v2 pam_slurm_adopt accounting_storage_mysql".split()  # noqa: SIM905
)


def tarball(path, version="24.11.5", names=("slurm.spec", "debian/rules")):
    with tarfile.open(path, "w:bz2") as archive:
        for name in ("META", *names):
            member, content = tarfile.TarInfo(f"top/{name}"), f"  Version:\t{version}\n".encode()
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


@contextlib.contextmanager
def served(folder):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_each_plugin_that_configure_left_out_is_named():
    assert clean_root.missing_plugins(CONTENTS) == []
    without = CONTENTS.replace("gpu_nvml.so", "gpu_nvml.la").replace("cgroup_v2", "cgroup_v1")
    assert clean_root.missing_plugins(without) == ["NVML", "cgroup v2"]


def test_the_latest_version_is_fetched_and_must_have_its_checksum(tmp_path, monkeypatch):
    (mirror := tmp_path / "mirror").mkdir()
    right = hashlib.sha256(tarball(mirror / "slurm-24.11.10.tar.bz2").read_bytes()).hexdigest()
    names = ("24.11.9", "24.11.10", "24.11.11-0rc1", "24.11-latest", "25.05.12")
    (mirror / "SHA256").write_text("".join(f"{right}  slurm-{name}.tar.bz2\n" for name in names))
    tarball(mirror / "slurm-25.05.12.tar.bz2", "25.05.12")
    monkeypatch.setattr(source, "CACHE", tmp_path / "cache")
    with served(mirror) as url:
        monkeypatch.setenv("CLUSTERGEN_SLURM_MIRROR", url)
        assert source.fetch("24.11", print).name == "slurm-24.11.10.tar.bz2"
        with pytest.raises(Refused, match="does not have the checksum"):
            source.fetch("25.05", print)
        with pytest.raises(Refused, match=r"no version of Slurm 23\.11"):
            source.fetch("23.11", print)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["slurm-24.11.10.tar.bz2"]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("<html>"), "no tarball"),
        (lambda path: path.write_bytes(tarball(path).read_bytes()[:-30]), "cut off"),
        (lambda path: tarball(path, names=()), "not Slurm's source"),
        (lambda path: tarball(path, "25.05.1"), "the model is for 24.11"),
        (lambda path: tarball(path, names=["slurm.spec"]), "no packaging for Debian 12"),
    ],
)
def test_a_wrong_source_is_refused_at_once(make, words, cli, tmp_path):
    write_model(tmp_path)
    make(tmp_path / "source")
    options = ("--source", "source", "--system", "debian-12", "-o", "out", "--json")
    outcome = cli("build-slurm", *options, cwd=tmp_path, expect=1)
    assert words in outcome.only("slurm-source")["message"] and not (tmp_path / "out").exists()


@pytest.fixture
def make(tmp_path, monkeypatch):
    def build(system, source, output, watcher):
        for name, text in ((f"slurm_{source.version}.deb", ""), ("Packages", ""), ("key.asc", KEY)):
            (output / name).write_text(text)

    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(clean_root, "build", build)
    monkeypatch.setattr(repository, "require_root", lambda: None)
    return lambda version, folder: repository.make(
        tarball(tmp_path / version, version), SYSTEMS["debian-12"], None, tmp_path / folder, None
    )


def test_a_later_version_replaces_the_earlier_and_nothing_of_the_admins(make, tmp_path):
    turns = [("24.11.5", "a"), ("24.11.5", "a"), ("24.11.5", "b"), ("24.11.6", "a")]
    assert [make(*turn).compiled for turn in turns] == [True, False, False, True]
    assert [path.name for path in tmp_path.glob("a/*.deb")] == ["slurm_24.11.6.deb"]
    (tmp_path / "a/notes.txt").touch()
    with pytest.raises(Refused, match=r"it holds notes\.txt"):
        make("24.11.5", "a")


def test_a_model_names_its_build_before_there_is_one(make, tmp_path):
    model = write_model(tmp_path, "packages: {slurm: schedmd, folder: built}")
    assert [(f.code, f.severity) for f in check(model)] == [("slurm-build", "warning")]
    with pytest.raises(Refused, match="holds no build"):
        render(load(model))
    make("25.05.1", "built")
    assert "has 25.05.1" in check(model)[0].message
    make("24.11.5", "built")
    assert check(model) == [] and "slurm.conf" in render(load(model))
    (tmp_path / "built/build.json").write_text(json.dumps({"files": []}))
    assert check(model)[0].code == "slurm-build"


@pytest.mark.lab
@pytest.mark.parametrize("system", ["ubuntu-22.04", "ubuntu-24.04", "el-9"])
def test_a_lab_says_at_once_that_a_systems_packages_are_out_of_reach(
    system, cli, tmp_path, monkeypatch
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("UBUNTU", "ROCKY", "EPEL"):
            monkeypatch.setenv(
                f"CLUSTERGEN_{name}_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}"
            )
        options = ("--system", system, "-o", tmp_path / "lab", "--json")
        outcome = cli("lab", "up", write_model(tmp_path), *options, expect=1)
    finding = outcome.only("lab-unavailable")
    assert "cannot be reached" in finding["message"] and "_MIRROR" in finding["fix"]
    assert not (tmp_path / "lab").exists()
