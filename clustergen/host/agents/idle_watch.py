"""A service on the controller that warns the users of idle jobs, and cancels those jobs if told."""

from __future__ import annotations

import time
from typing import Any

from clustergen.findings import Json, Refused
from clustergen.host.agents import webhook
from clustergen.host.core.programs import run
from clustergen.host.core.text_files import text_of
from clustergen.host.slurm import scontrol
from clustergen.host.spec import idleness, settings
from clustergen.host.spec.idleness import Deed, Rules, RunningJob, Watch

_FIELDS = (
    *("JobArrayID", "JobID", "UserName", "Account", "QOS", "Partition", "NumNodes"),
    *("StartTime", "admin_comment", "Comment"),
)
_MAIL_PROGRAM = "/usr/local/sbin/clustergen-mail"


def _span(seconds: float) -> str:
    return f"{seconds // 60:.0f} minutes" if seconds >= 120 else f"{seconds:.0f} seconds"


def notice(job: RunningJob, rules: Rules, deed: Deed) -> str:
    idle = _span(min(idleness.reports_in(job.admin_comment).values()))
    text = f"The GPUs of job {job.id} have been idle for {idle}"
    if deed is Deed.CANCEL:
        return f"{text}, so the job is cancelled."
    if not rules.cancel_after:
        return f"{text}. If you no longer need them, run `scancel {job.id}`."
    left = _span(rules.cancel_after - rules.warn_after)
    text += f". If they stay idle, the job is cancelled in {left}."
    with_most_grace = job._replace(comment="idle-grace")
    if idleness.grace_of(with_most_grace, rules) > idleness.grace_of(job, rules):
        text += f" For more time, run `scontrol update job={job.id} comment=idle-grace`."
    return text


def _carry_out(job: RunningJob, rules: Rules, deed: Deed) -> bool:
    text, site = notice(job, rules, deed), settings.read()
    line = f"{'dry run, not sent ' if rules.dry_run else ''}to {job.user}: {text}"
    print(line, flush=True)
    if rules.dry_run:
        return True
    is_told = run("scontrol", "notify", job.number, text).ok
    if deed is Deed.CANCEL and not run("scancel", "--state=running", job.id).ok:
        return False
    if site.mail:
        domain = site.mail.get("domain") and "@" not in job.user and f"@{site.mail['domain']}"
        is_told |= run(_MAIL_PROGRAM, "-s", text, job.user + (domain or "")).ok
    if address := (text_of(settings.WEBHOOK_FILE) or "").strip():
        webhook.post(address, [f"{site.cluster}: {line}"])
    return is_told or deed is Deed.CANCEL


def _look(rules: Rules, watches: dict[tuple[str, str], Watch]) -> dict[tuple[str, str], Watch]:
    kept = {}
    for row in scontrol.queue(_FIELDS, "--all", "--states=running"):
        job = RunningJob(*row)
        if idleness.reports_in(job.admin_comment):
            before = watches.get(key := (job.number, job.start), Watch())
            kept[key], deed = idleness.judge(job, rules, before, time.monotonic())
            if deed and not _carry_out(job, rules, deed):  # so it is tried again
                kept[key] = kept[key]._replace(warned_at=before.warned_at, is_cancelled=False)
    return kept


def serve(**stated: Any) -> Json:
    """It forgets its warnings when it stops. It then warns again, and never cancels sooner."""
    rules, watches = Rules(**stated), dict[tuple[str, str], Watch]()
    while True:
        try:
            watches = _look(rules, watches) if scontrol.is_in_charge() else {}
        except Refused as refusal:
            print(refusal, flush=True)
        time.sleep(idleness.pause_for(rules.warn_after))
