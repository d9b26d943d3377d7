"""The accounting records that `report` needs, a JSON line each, as sacct yields them."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clustergen.findings import Json, Refused, error
from clustergen.host.core.programs import environment, output


class Record(NamedTuple):
    id: str
    label: str  # 12_3 for a task of an array
    user: str
    account: str
    state: str
    start: str
    end: str
    elapsed: str
    nodes: str
    resources: str
    comment: str
    name: str
    eligible: str = ""  # from when it could have started


_COLUMNS = "JobIDRaw,JobID,User,Account,State,Start,End,ElapsedRaw,NodeList,AllocTRES,SystemComment"


def records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """A job's name may hold line breaks. It cannot hold the delimiter, which is new each time."""
    text = ""
    for line in lines:
        text += line
        if text.count(delimiter) >= len(Record._fields):
            yield Record._make(text.split(delimiter)[: len(Record._fields)])
            text = ""


def stream(seconds: int) -> Json:
    """Prints the time and the jobs of the last `seconds`, and answers with the accounts' shares."""
    print(json.dumps({"now": time.time()}))
    delimiter = f"<{os.urandom(4).hex()}>"
    command = ["sacct", "--allusers", "--allocations", "--duplicates", "--noheader", "--parsable"]
    command += [f"--delimiter={delimiter}", f"--starttime=now-{seconds}", "--endtime=now"]
    with tempfile.TemporaryFile("w+") as complaints:
        with subprocess.Popen(
            [*command, f"--format={_COLUMNS},JobName,Eligible"],
            stdout=subprocess.PIPE,
            stderr=complaints,
            encoding="utf-8",
            errors="replace",
            env={**environment(), "SLURM_TIME_FORMAT": "%s"},
        ) as sacct:
            for record in records(sacct.stdout or (), delimiter):
                if "gres/" in record.resources or record.comment:
                    print(json.dumps(record))
        if sacct.returncode:
            complaints.seek(0)
            message = f"sacct failed: {' '.join(complaints.read().split())[-300:]}"
            raise Refused(error("command-failed", message, "see that slurmdbd runs"))
    shares = output("sshare", "-nP", "--format=Account,User,NormShares,EffectvUsage", timeout=300)
    rows = [line.split("|") for line in shares.splitlines()]
    return {"shares": [[row[0], *row[2:]] for row in rows if not row[1]]}
