"""A full disk, a signal or a power cut while clustergen writes on the admin's machine."""

import errno
import fcntl
import itertools
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from clustergen import Refused
from clustergen.cli import application
from clustergen.discovery.add_hosts import add_to_file
from clustergen.lab import access, control
from clustergen.model.dump import as_data
from clustergen.model.loader import load
from clustergen.rendering.output import MANIFEST, replace_files
from clustergen.reports import collect, formats, tables
from clustergen.sysroot import cache
from tests.support.sites import TUTORIAL, Runner, write_model
from tests.unit.slurm.test_slurm_files import write

OLD = {"slurm.conf": b"old", "gres.conf": b"old", "same": b"same", "gone/file": b"old"}
NEW = {"slurm.conf": b"new", "gres.conf": b"new", "same": b"same", "added/file": b"new"}
THIRD = {"slurm.conf": b"third", "gres.conf": b"third"}
GROUP = {"nodes": {"cpu": {"hosts": "c1", "cpus": 4, "memory": "8G"}}}


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def contents(folder):
    """Every file but the manifest, and every empty folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
        if path.name != MANIFEST and (path.is_file() or not any(path.iterdir()))
    }


def in_a_child(work):
    """Its exit status: 0, 1 for a refusal, 2 for another exception, or minus a signal."""
    if not (child := os.fork()):
        status = 2
        try:
            work()
            status = 0
        except Refused:
            status = 1
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def signalled(number, step, work):
    """Runs `work` in a child that gets a signal right after its nth change to the disk."""

    def run():
        steps = itertools.count(1)

        def counted(call):
            def counting(*arguments, **options):
                result = call(*arguments, **options)
                if next(steps) == step:
                    os.kill(os.getpid(), number)
                return result

            return counting

        for name in ("mkdir", "link", "replace", "unlink", "rmdir", "fsync"):
            setattr(os, name, counted(getattr(os, name)))
        if number != signal.SIGKILL:
            usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            signal.signal(number, usual)
        work()

    return in_a_child(run)


def interrupted_renders(number, tmp_path, force=False):
    """A folder for each step at which a render from OLD to NEW can be interrupted."""
    for step in itertools.count(1):
        replace_files(folder := tmp_path / str(step), OLD, False)
        if force:
            (folder / "gres.conf").write_bytes(b"edited")
        if not signalled(number, step, lambda to=folder: replace_files(to, NEW, force)):
            assert step > 8
            return
        yield folder


def test_a_full_disk_leaves_the_model_that_import_would_replace(tmp_path, cli):
    (model := tmp_path / "m.yaml").write_text("old")
    words = ("import", write(tmp_path / "etc"), "-o", model, "--force", "--json")
    finding = cli(*words, expect=1, preexec_fn=fill_the_disk).only("unwritable-output")
    assert finding["file"] == str(model) and "ulimit -f" in finding["fix"]
    assert model.read_text() == "old" and not list(tmp_path.glob(".*"))


def test_init_can_be_run_again_after_a_full_disk(tmp_path, cli):
    cli("init", tmp_path, expect=1, preexec_fn=fill_the_disk)
    assert contents(tmp_path) == {}
    cli("init", tmp_path, expect=0)


def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch):
    (page := tmp_path / "gpus.html").write_text("old")
    monkeypatch.setattr(collect, "collect", lambda *arguments: None)
    monkeypatch.setattr(tables, "tables", lambda usage: [])
    monkeypatch.setattr(formats, "as_page", lambda *arguments: "new")

    def report():
        fill_the_disk()
        result = CliRunner().invoke(application(), ["report", str(TUTORIAL), "--html", str(page)])
        assert result.exit_code == 1 and "File too large" in result.output

    assert in_a_child(report) == 0 and contents(tmp_path) == {"gpus.html": b"old"}


@pytest.mark.parametrize("what", ["discover", "lab model", "lab access"])
def test_a_full_disk_leaves_the_sites_and_the_labs_files(what, tmp_path):
    path = write_model(tmp_path)
    data = {**as_data(load(path)), "ssh": access.write_access(tmp_path, 22)}
    work = {
        "discover": lambda: add_to_file(path, GROUP),
        "lab model": lambda: control._write_model(tmp_path, data),
        "lab access": lambda: access.write_access(tmp_path, 2222),
    }[what]
    before = contents(tmp_path)
    assert in_a_child(lambda: (fill_the_disk(), work())) == 1
    assert contents(tmp_path) == before


def test_a_lab_image_is_on_the_disk_before_it_counts_as_built(tmp_path, monkeypatch):
    steps = []
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    monkeypatch.setattr(cache, "run", lambda *words: steps.append((words[0], words[-1].exists())))
    assert cache.cached("name", "recipe", lambda draft: steps.append("built")).is_dir()
    assert steps == ["built", ("sync", True)]


def test_a_lab_key_that_could_not_be_written_is_made_again(tmp_path):
    assert in_a_child(lambda: (fill_the_disk(), access.write_access(tmp_path, 22))) == 1
    access.write_access(tmp_path, 22)
    assert all(contents(tmp_path).values()) and len(contents(tmp_path)) == 6


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_write_leaves_a_whole_file_and_the_next_one_no_draft(number, tmp_path):
    old = (path := write_model(tmp_path)).read_bytes()
    assert signalled(number, 1, lambda: add_to_file(path, GROUP)) == -number
    killed = path.read_bytes()
    path.write_bytes(old)
    add_to_file(path, GROUP)
    assert killed in (old, path.read_bytes()) and list(tmp_path.iterdir()) == [path]


def test_a_model_that_would_not_load_is_reported_under_its_own_name(tmp_path):
    old = (path := write_model(tmp_path)).read_bytes()
    with pytest.raises(Refused) as refusal:
        add_to_file(path, {"nodes": {"gpu": {"cpus": 1}}})
    assert refusal.value.findings[0].place.file == str(path) and path.read_bytes() == old


def test_a_replaced_file_keeps_its_link_mode_and_owner(tmp_path, cli):
    (real := tmp_path / "real.yaml").write_text("old")
    real.chmod(0o640)
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    (link := tmp_path / "m.yaml").symlink_to(real)
    cli("import", write(tmp_path), "-o", link, "--force", expect=0)
    status = real.stat()
    assert link.is_symlink() and "name: lab" in real.read_text()
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o640, *owner)


def test_output_goes_into_a_pipe_a_fifo_or_a_redirected_stdout(tmp_path, cli):
    words = ["import", str(write(tmp_path)), "--force", "-o"]
    piped = Runner()(*words, "/dev/stdout", expect=0).out
    assert "name: lab" in piped
    os.mkfifo(fifo := tmp_path / "fifo")
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        cli(*words, fifo, expect=0)
        assert "name: lab" in reader.read() and fifo.is_fifo()
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-m", "clustergen", *words, "/dev/stdout"], stdout=stream)
    assert log.read_text() == f"earlier\n{piped}"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_rendered_folder_all_old_or_all_new(number, tmp_path):
    for folder in interrupted_renders(number, tmp_path):
        assert contents(folder) in (OLD, NEW)


@pytest.mark.parametrize("following", [OLD, NEW, THIRD], ids=["old", "new", "third"])
def test_after_kill_9_each_file_is_whole_and_any_render_finishes(following, tmp_path):
    for folder in interrupted_renders(signal.SIGKILL, tmp_path):
        left = contents(folder)
        assert all(left.get(name) in (OLD.get(name), NEW.get(name)) for name in OLD | NEW)
        replace_files(folder, following, False)
        assert contents(folder) == following


def test_a_render_that_is_killed_twice_is_still_finished_by_the_next(tmp_path):
    for first, second in itertools.product(range(2, 30, 5), repeat=2):
        replace_files(folder := tmp_path / f"{first}-{second}", OLD, False)
        signalled(signal.SIGKILL, first, lambda to=folder: replace_files(to, NEW, False))
        signalled(signal.SIGKILL, second, lambda to=folder: replace_files(to, THIRD, False))
        replace_files(folder, OLD, False)
        assert contents(folder) == OLD


def test_a_forced_render_that_had_begun_is_finished_without_force(tmp_path):
    folders = interrupted_renders(signal.SIGKILL, tmp_path, force=True)
    begun = next(folder for folder in folders if contents(folder).get("slurm.conf") == b"new")
    replace_files(begun, NEW, False)
    assert contents(begun) == NEW


def test_an_edit_after_a_killed_render_is_still_protected(tmp_path):
    for folder in interrupted_renders(signal.SIGKILL, tmp_path):
        (folder / "slurm.conf").write_bytes(b"edited")
        with pytest.raises(Refused, match="would-overwrite"):
            replace_files(folder, NEW, False)


@pytest.mark.parametrize("failing", [1, 2, 3, 4, 5])
def test_a_render_that_fails_says_so_and_any_render_finishes_it(failing, tmp_path, monkeypatch):
    replace_files(tmp_path, OLD, False)
    moves, replace = itertools.count(1), os.replace

    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", lambda *a: (fail if next(moves) == failing else replace)(*a))
    with pytest.raises(Refused, match=r"(?s)partly rendered.*free some space"):
        replace_files(tmp_path, NEW, False)
    replace_files(tmp_path, THIRD, False)
    assert contents(tmp_path) == THIRD


def test_a_second_render_into_a_folder_has_to_wait(tmp_path, monkeypatch):
    def move(source, target):
        other = os.open(tmp_path, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(other)
        Path(source).rename(target)

    monkeypatch.setattr(os, "replace", move)
    replace_files(tmp_path, NEW, False)
    assert contents(tmp_path) == NEW
