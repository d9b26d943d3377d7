"""After a full disk or a kill, what clustergen writes on a host is whole: the old or the new."""

import io
import os
import pwd
import shutil
import subprocess
import zipfile

import pytest

from clustergen import Refused
from clustergen.host.agents import backups, metrics, restores, summary_queue
from clustergen.host.changes import withdrawal
from clustergen.host.core import apply_lock, atomic
from clustergen.host.core import state as host_state
from clustergen.host.core.programs import Result
from clustergen.host.slurm import account_removal, config_files, daemons
from clustergen.host.slurm.allocations import Allocation
from clustergen.host.spec import settings
from clustergen.host.spec.job_summary import Summary
from clustergen.host.system import (
    apt,
    files,
    host_code,
    hosts_file,
    packages,
    receipts,
    secret_files,
    sources,
    users,
)
from tests.support.disks import full, kills, on_small_disk

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="the hosts' code runs as root")


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """Every path that the code writes is moved into this folder."""
    state = tmp_path / "state"
    for module, name, value in (
        (receipts, "STATE", state),
        (files, "STATE", state),
        (host_state, "STATE", state),
        (config_files, "_PREVIOUS", state / "previous.json"),
        (config_files, "_PREVIOUS_ADDRESSES", state / "previous-addresses.json"),
        (hosts_file, "_HOSTS", tmp_path / "hosts"),
        (settings, "SECRET_FILES", (str(tmp_path / "clustergen/webhook"),)),
        (secret_files, "_RECORD", state / "secrets.json"),
        (summary_queue, "_HOME", state / "summaries"),
        (users, "_KEYHOLDERS", state / "keyholders.json"),
        (host_code, "HOME", tmp_path / "lib"),
        (host_code, "_PROGRAMS", tmp_path),
        (users, "_USERS", state / "local-users.json"),
        (settings, "KEYS", {"munge": str(tmp_path / "munge.key")}),
        (settings, "UNFINISHED_RESTORE", str(state / "unfinished-restore")),
        (backups, "RECORDS", (state / "applied",)),
        (apply_lock, "_STEP", tmp_path / "step.lock"),
        (restores.ended_jobs, "_RECORD", state / "jobs-that-ended.json"),
        (restores.doubtful_jobs, "_RECORD", state / "doubtful-jobs.json"),
        (restores, "_RECORDS_LOST_AT", state / "records-lost-at.json"),
        (restores, "_RAN", state / "jobs-that-ran.json"),
        (account_removal, "RECORD", state / "declared-accounts.json"),
    ):
        monkeypatch.setattr(module, name, value)
    site = settings.Settings(
        "ml", f"{tmp_path}/spool", backup_dir=f"{tmp_path}/backups", metrics_dir=f"{tmp_path}/prom"
    )
    monkeypatch.setattr(settings, "read", lambda: site)
    monkeypatch.setattr(daemons, "loaded", lambda unit: None)
    umask = os.umask(0o022)
    yield tmp_path
    os.umask(umask)


def contents(folder, hidden=False):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (path for path in paths if hidden or not any(part[0] == "." for part in path.parts))
    return {str(path): (folder / path).read_bytes() for path in shown}


def reset(folder, texts):
    shutil.rmtree(folder)
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_receipt_and_each_new_folder_above_it_are_synced(host, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    receipts.record("munge", "a", [], [], [])
    path = receipts.path_of("munge")
    assert synced == [p.stat().st_ino for p in (host, host / "state", path, path.parent)]


def test_the_next_write_removes_the_draft_of_one_that_was_killed(host):
    for _ in kills(lambda: reset(host, {"a": "old"}), lambda: atomic.write(host / "a", b"new")):
        atomic.write(host / "a", b"newer")
        assert contents(host, hidden=True) == {"a": b"newer"}


def test_slurms_files_can_be_reverted_wherever_the_change_was_killed(host):
    old = {"hosts": "127.0.0.1 localhost\n", "etc/slurm.conf": "old", "etc/topology.conf": "old"}
    new = {f"{host}/etc/slurm.conf": "new", f"{host}/etc/gres.conf": "new"}

    def change():
        config_files.write(new, [f"{host}/etc/topology.conf"], "192.0.2.1 g1", False)

    for _ in kills(lambda: reset(host, old), change):
        assert (host / "hosts").read_text().endswith(old["hosts"])
        assert set(contents(host / "state/replaced").values()) <= set(map(str.encode, old.values()))
        config_files.revert(False)
        assert (host / "hosts").read_text() == old["hosts"]
        assert contents(host / "etc") == {"slurm.conf": b"old", "topology.conf": b"old"}


def test_the_sites_own_file_is_kept_for_good(host):
    (host / "a").write_text("theirs")
    for number in range(25):
        files.write_all({str(host / "a"): str(number)}, False)
    copies = list(contents(host / "state/replaced").values())
    assert sorted(copies) == sorted([b"theirs", *(b"%d" % n for n in range(4, 24))])


@pytest.mark.parametrize("mounted", [False, True])
def test_a_full_disk_leaves_the_hosts_file_as_it_was(host, mounted):
    disk, many = host / "disk", "192.0.2.1 g1\n" * 1000
    disk.mkdir()

    def check():
        (disk / "hosts").write_text("127.0.0.1 localhost\n")
        if mounted:
            (host / "hosts").touch()
            subprocess.run(["mount", "--bind", disk / "hosts", host / "hosts"], check=True)
        else:
            (host / "hosts").symlink_to(disk / "hosts")
        with full(disk), pytest.raises(OSError, match=r"No space left.*hosts"):
            config_files.write({}, [], many, False)
        assert contents(disk, hidden=True) == {"hosts": b"127.0.0.1 localhost\n"}
        config_files.write({}, [], many, False)
        assert many in (disk / "hosts").read_text()
        config_files.write({}, [], "", False)
        assert (disk / "hosts").read_text() == "127.0.0.1 localhost\n"

    on_small_disk(disk, check)


def test_no_copy_of_a_secret_is_kept_and_earlier_copies_go(host):
    path = host / "clustergen/webhook"
    copies = host / "state/replaced" / path.relative_to("/")
    copies.mkdir(parents=True)
    (copies / "20260101T000000.1").write_text("https://chat.example/hush0")
    files.forget_copies_of_secrets()
    for number in "12":
        secret_files.write(str(path), "@url@", {"url": f"hush{number}"}, "root", False)
    assert [name for name, text in contents(host).items() if b"hush" in text] == [
        "clustergen/webhook"
    ]
    receipts.record("slurm_watch", "a", [str(path)], [], [])
    withdrawal.withdraw(["slurm_watch"], False)
    assert list(contents(host, hidden=True)) == ["state/secrets.json"]


def test_the_sites_apt_source_keeps_its_mode_and_owner(host, monkeypatch):
    monkeypatch.setattr(packages, "manager", apt.Apt)
    monkeypatch.setattr(apt.Apt, "refresh", lambda self: Result(0, "", ""))
    path = host / "sources.list"
    path.write_text("deb https://me:hush@m.example/d stable main\n")
    path.chmod(0o640)
    os.chown(path, 0, 42)
    assert not sources.write({str(path): path.read_text()}, dry_run=True)
    assert sources.write({str(path): "deb https://me:hush@m.example/d stable main contrib\n"})
    assert "contrib" in path.read_text()
    assert (path.stat().st_mode & 0o777, path.stat().st_gid) == (0o640, 42)


def test_the_launchers_run_a_whole_bundle_wherever_the_install_was_killed(host):
    def run_install(version):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("clustergen/host/rpc.py", "from .b import V\nmain = lambda _: V")
            archive.writestr("clustergen/host/b.py", f"V = {version}")
        host_code.install(f"v{version}", packed.getvalue(), False)

    def prepare():
        reset(host, {"sbin/other": ""})
        run_install(11)

    def launched():
        return subprocess.run([host / "sbin/clustergen-health"]).returncode

    for _ in kills(prepare, lambda: run_install(12)):
        assert launched() in (11, 12)
        run_install(11)
        assert launched() == 11 and len(list((host / "lib").iterdir())) == 1


def someone(home):
    return pwd.struct_passwd(("root", "", 4321, 4321, "", str(home), ""))


def test_a_full_disk_leaves_a_users_keys(host):
    def check():
        (host / "disk/.ssh").mkdir()
        (host / "disk/.ssh/authorized_keys").write_text("ssh-rsa OWN\n")
        with full(host / "disk"), pytest.raises(Refused, match="No space left"):
            users._set_keys(someone(host / "disk"), ["ssh-rsa OURS"], False)
        assert contents(host / "disk/.ssh") == {"authorized_keys": b"ssh-rsa OWN\n"}

    (host / "disk").mkdir()
    on_small_disk(host / "disk", check)


def test_a_home_is_whole_and_the_users_or_is_not_there(host):
    home = host / "home/ann"
    for _ in kills(lambda: reset(host, {"home/a": ""}), lambda: users._make_home(someone(home))):
        if not home.exists():
            users._make_home(someone(home))
        assert sorted(os.listdir(home)) == sorted(os.listdir("/etc/skel"))  # noqa: PTH208
        assert {path.lstat().st_uid for path in (home, *home.rglob("*"))} == {4321}
        assert {path.name for path in home.parent.iterdir()} == {"a", "ann"}


def test_a_key_is_withdrawn_though_the_run_that_gave_it_was_killed(host, monkeypatch):
    monkeypatch.setattr(users, "find", lambda name: someone(host / "ann"))
    people = {"ann": ["ssh-rsa OURS"]}
    for _ in kills(lambda: reset(host, {"ann/a": ""}), lambda: users.converge_homes(people, False)):
        users.converge_homes({}, False)
        assert b"OURS" not in contents(host, hidden=True).get("ann/.ssh/authorized_keys", b"")


def slurms_state(word):
    names = ("job_state", "node_state", "hash.1/job.1/script", f"hash.2/job.{word}/script")
    return {"clustername": "ml", **dict.fromkeys(names, word)}


def backed_up(host):
    reset(host, {f"spool/{name}": text for name, text in slurms_state("then").items()})
    (host / "munge.key").write_text("then")
    (archive,) = backups.make()["files"]
    reset(host / "spool", slurms_state("now"))
    (host / "munge.key").write_text("now")
    return archive


def test_a_killed_restore_leaves_either_state_or_one_that_slurmctld_refuses(host):
    then, now = ({n: t.encode() for n, t in slurms_state(w).items()} for w in ("then", "now"))
    archive, seen = [""], set()

    def prepare():
        archive[0] = backed_up(host)

    for _ in kills(prepare, lambda: restores.restore_state(archive[0])):
        state = contents(host / "spool")
        seen.add(state.get("clustername"))
        assert state in (then, now) or state["clustername"] != b"ml"
        if state not in (then, now):
            with pytest.raises(Refused, match="restore"):
                backups.make()
        restores.restore_state(archive[0])
        assert contents(host / "spool", hidden=True) == then
        assert (host / "munge.key").read_text() == "then"
    assert len(seen) == 2


def test_a_restore_that_does_not_fit_leaves_the_state(host):
    def check():
        (host / "spool/job_state").write_bytes(bytes(2**20))
        (archive,) = backups.make()["files"]
        (host / "spool/job_state").write_text("now")
        with full(host / "spool", 3), pytest.raises(Refused, match="spool"):
            restores.restore_state(archive)
        assert contents(host / "spool", hidden=True) == {"job_state": b"now"}

    (host / "spool").mkdir()
    on_small_disk(host / "spool", check)


def test_a_killed_backup_costs_no_earlier_one_and_its_draft_goes(host):
    def prepare():
        os.rename(backed_up(host), host / "backups/ml-20200101T000000Z.state.tar.gz")  # noqa: PTH104

    for _ in kills(prepare, backups.make):
        assert [
            restores.verify(str(path), dry_run=True) for path in (host / "backups").glob("ml-*")
        ]
        for draft in (host / "backups").glob(".*"):
            os.utime(draft.rename(draft.with_name(draft.name.replace("-20", "-19", 1))), (0, 0))
        backups.make()
        assert len(contents(host / "backups", hidden=True)) == 1


def test_a_full_disk_leaves_the_metrics_and_no_draft(host):
    def check():
        metrics.write("health", metrics.of_health("g1", []))
        before = contents(host / "prom")
        with full(host / "prom"):
            metrics.write("health", metrics.of_health("g1", ["gpu-lost"]))
        assert contents(host / "prom", hidden=True) == before != {}

    (host / "prom").mkdir()
    on_small_disk(host / "prom", check)


def test_a_summary_waits_out_a_full_disk_and_a_damaged_one_is_set_aside(host, monkeypatch):
    monkeypatch.setattr(summary_queue, "_stored", lambda job: None)

    def check():
        summary_queue.post(Allocation("7", "ann", "a", 1, 0, 1, None, []), Summary(1, 1))
        (host / "state/summaries/8-1.json").write_text("[]")
        with full(host / "state"):
            summary_queue.deliver_all()
        assert set(contents(host / "state/summaries", hidden=True)) == {"7-1.json", "8-1.failed"}

    (host / "state").mkdir()
    on_small_disk(host / "state", check)
