"""slurmctld through a change: its jobs guarded, its closed partitions kept, its nodes settled."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Json, Refused, first_few
from clustergen.host.core import apply_lock
from clustergen.host.core.diffs import PASSWORD
from clustergen.host.core.programs import output, run, slurm_release
from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.core.text_files import text_of
from clustergen.host.slurm import (
    closed_partitions,
    config_files,
    daemons,
    doubtful_jobs,
    drain_reasons,
    ended_jobs,
    saved_state,
    scontrol,
)
from clustergen.host.spec import job_risks
from clustergen.host.spec.finding_codes import state_not_saved
from clustergen.host.spec.job_risks import Risk
from clustergen.host.spec.node_spec import DOWN_REASON

_SETTINGS = ("slurm.conf", "gres.conf", "cgroup.conf", "topology.conf", "topology.yaml")
_HARDWARE = "/etc/clustergen/hardware.json"
_LOADED_TEXTS = STATE / "loaded/slurmctld-texts.json"


class Options(NamedTuple):
    """What a plan says of the way in which slurmctld comes through a change."""

    forced: bool = False  # it reads its files again, though they seem unchanged
    keeps_state: bool = False  # Slurm itself keeps closed partitions closed
    declared_states: Mapping[str, str] = {}  # of the partitions whose State the model changes
    risks: Sequence[Risk] = ()  # the kinds of job that the change would end


def slurm_files(instead: Mapping[str, str | None]) -> dict[str, str]:
    """Slurm's files with all that they include, and no password. `instead` overrides the disk."""
    texts: dict[str, str] = {}
    pending = [*(f"/etc/slurm/{name}" for name in _SETTINGS), _HARDWARE]
    for path in pending:
        text = instead[path] if path in instead else text_of(path)
        if text is not None and path not in texts:
            texts[path] = PASSWORD.sub("", text)
            cluster = re.search(r"(?im)^\s*ClusterName\s*=\s*(\S+)", texts.get(pending[0], ""))
            for name in re.findall(r"(?im)^include\s+(\S+)", text):
                name = name.replace("%c", cluster[1].lower() if cluster else "")
                pending += [str(Path("/etc/slurm", name)), str(Path(path).parent / name)]
    return texts


def _invocation() -> str:
    return run("systemctl", "show", "--property=InvocationID", "--value", "slurmctld").out.strip()


def _note_loaded() -> None:
    write_json(_LOADED_TEXTS, {"invocation": _invocation(), "texts": slurm_files({})})


def loaded_files() -> dict[str, str] | None:
    """The files as `apply` had slurmctld read them, unless it was stopped since."""
    record = read_json(_LOADED_TEXTS)
    is_current = record and daemons.is_active("slurmctld") and record["invocation"] == _invocation()
    return dict(record["texts"]) if record and is_current else None


def guard(texts: Mapping[str, str], accept_job_loss: bool) -> Json:
    """Refuses to let a live controller's files change to `texts` while there are jobs to lose."""
    contents = {path: text.encode(errors="surrogateescape") for path, text in texts.items()}
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in contents.items()}
    apply_lock.refuse_if_held()
    loaded = daemons.loaded("slurmctld")
    before = loaded or {path: file_digest(path) for path in digests}
    changing = [path for path, digest in digests.items() if before.get(path) != digest]
    if not changing or not Path("/etc/slurm/slurm.conf").exists():
        return {"changing": False}
    if accept_job_loss:
        return {"changing": True}
    what = f"{' and '.join(changing)} would change"
    fix = "use `clustergen apply`, which knows what each change costs; or wait until the queue "
    fix += "is empty, or accept the risk with -e clustergen_accept_job_loss=true"
    ran_before = loaded or daemons.is_active("slurmctld")
    jobs = run("squeue", "--all", "--noheader", "--format=%i", timeout=30) if ran_before else None
    if jobs and not jobs.ok:
        message = f"{what}, and slurmctld cannot say what jobs exist"
        raise Refused.of("jobs-at-risk", message, fix)
    if jobs and jobs.out.split():
        listed = first_few(jobs.out.split())
        raise Refused.of("jobs-at-risk", f"{what} under jobs {listed}", fix)
    return {"changing": True}


@contextlib.contextmanager
def _as_it_runs() -> Iterator[None]:
    """The new slurm.conf is in place, and may name a port on which nothing listens yet."""
    text, path = (
        (config_files.previous() or {}).get("/etc/slurm/slurm.conf"),
        Path("/etc/slurm/.running.conf"),
    )
    if text:
        path.write_text(text, errors="surrogateescape")
        os.environ["SLURM_CONF"] = str(path)
    try:
        yield
    finally:
        os.environ.pop("SLURM_CONF", None)
        path.unlink(missing_ok=True)


def lack_of_room() -> str | None:
    folder = saved_state.configured_folder("\n".join(slurm_files({}).values()))
    return saved_state.lack_of_room(folder)


def require_room() -> None:
    """slurmctld would come back on the state that it last managed to save."""
    if daemons.is_active("slurmctld") and (cause := lack_of_room()):
        raise Refused(state_not_saved(cause))


@_as_it_runs()
def _before_it_stops(keeps_state: bool, feared: Sequence[Risk] = ()) -> None:
    """Jobs may have been submitted since the plan, so the queue is searched once more."""
    if not daemons.is_active("slurmctld"):
        return
    require_room()
    if jobs := job_risks.at_risk(feared, scontrol.jobs() if feared else []):
        message = f"jobs that came since the plan would end: {job_risks.described(jobs)}"
        fix = "apply again with --drain, or pass --accept-job-loss"
        raise Refused.of("jobs-at-risk", message, fix)
    closed_partitions.remember(keeps_state)


def stop(primary: bool, options: Options, dry_run: bool) -> Json:
    active = daemons.is_active("slurmctld")
    if active and not dry_run:
        if primary:
            _before_it_stops(options.keeps_state, options.risks)
        output("systemctl", "stop", "slurmctld", timeout=300)  # it saves its state first
    return {"changed": active}


def _has_to_save_its_state_now(state_dir: str) -> bool:
    """A new slurmctld saves its whole state only after five minutes, or when it stops.

    Until then, a backup controller cannot take over while slurmdbd is away. From 25.05, slurmctld
    also cannot start again after a crash, or on a backup of that state.
    """
    if Path(state_dir, "assoc_mgr_state").exists() or not daemons.is_active("slurmctld"):
        return False
    if slurm_release("scontrol") >= "25.05":
        return True
    text = "\n".join(slurm_files({}).values())
    return "/slurmdbd" in text and len(re.findall(r"(?im)^\s*SlurmctldHost\s*=", text)) > 1


def converge(
    paths: Sequence[str],
    allowed: daemons.Allowed,
    primary: bool,
    state_dir: str,
    options: Options,
    dry_run: bool,
) -> Json:
    if not (primary or dry_run or Path(state_dir, "clustername").exists()):
        message = (
            "this backup controller does not see the primary's state, and would lose every job"
        )
        fix = "mount the same storage at slurm.state_dir on every controller"
        raise Refused.of("needs-shared-state", message, fix)
    if dry_run or not primary:
        return daemons.converge("slurmctld", paths, "", dry_run, allowed)
    findings = doubtful_jobs.settle()
    if daemons.converge("slurmctld", paths, "", True, allowed, options.forced)["changed"]:
        _before_it_stops(options.keeps_state, options.risks)
    was_running = daemons.is_active("slurmctld")
    reply = daemons.converge("slurmctld", paths, "", dry_run, allowed, options.forced)
    if not was_running and _has_to_save_its_state_now(state_dir):
        daemons.restart("slurmctld")
    _note_loaded()
    closed_partitions.close_again(options.declared_states)
    ended_jobs.cancel()
    return {**reply, "findings": [finding.to_json() for finding in findings]}


def recover(dry_run: bool) -> Json:
    """After a revert. A slurmctld that never left the previous files is not disturbed."""
    if dry_run:
        return {"changed": True}
    if loaded_files() != slurm_files({}) or not daemons.runs_on_its_files("slurmctld"):
        before_a_restart()
        restart()
    else:
        closed_partitions.close_again({})
    return {"changed": True}


def before_a_restart() -> None:
    require_room()
    with contextlib.suppress(Refused):  # it may be past answering
        _before_it_stops(keeps_state=False)


def restart() -> None:
    """After `before_a_restart`, on the files that are there. Closed partitions stay closed."""
    daemons.restart("slurmctld")
    _note_loaded()
    closed_partitions.close_again({})


def await_registration(names: list[str]) -> None:
    deadline = time.monotonic() + daemons.WAIT_SECONDS
    while True:
        views = scontrol.nodes() or {}
        silent = {"UNKNOWN", "NOT_RESPONDING"}
        late = [name for name in names if name not in views or views[name].flags & silent]
        if not late:
            return
        if time.monotonic() > deadline:
            fix = "see `journalctl -u slurmd` there, and open ports 6817 and 6818 between the hosts"
            message = "the node has not registered with slurmctld"
            raise Refused.of("node-unavailable", message, fix, nodes=late)
        time.sleep(0.25)


def converge_nodes(
    awaited: str, failed: Sequence[str], down: Mapping[str, str], resume: bool, dry_run: bool
) -> Json:
    """Drains the hosts that the model marks down. With `resume`, it lifts such drains elsewhere."""
    marked, lifted = [], []
    for name, view in (drain_reasons.nodes() or {}).items():
        ours = not view.reason or view.reason.startswith(drain_reasons.OURS)
        if name in down and ours and view.reason != down[name]:
            marked.append(name)
        elif resume and name not in down and view.reason.startswith(DOWN_REASON):
            lifted.append(name)
    if not dry_run:
        for reason in dict.fromkeys(down[name] for name in marked):
            drain_reasons.drain([name for name in marked if down[name] == reason], reason)
        if lifted:
            drain_reasons.lift(lifted, "resume")
        await_registration([name for name in hostlist.expand(awaited) if name not in failed])
    changes = [*(f"drain {name}" for name in marked), *(f"resume {name}" for name in lifted)]
    return {"changed": bool(changes), "changes": changes}
