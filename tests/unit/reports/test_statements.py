"""`report` for a month, dates or an account, with its charges.

The command runs whole. Stand-ins for ssh, sacct and sshare answer on this machine.
"""

import csv
import datetime
import io
import json
import os
import random
import sys
from collections import Counter
from zoneinfo import ZoneInfo

import pytest

from clustergen import check
from clustergen.model.loader import open_site
from clustergen.reports.charges import charges_of, unpriced
from clustergen.reports.jobs import Jobs
from clustergen.reports.usage import jobs_of
from tests.support.sites import write_model
from tests.support.usage import HOUR, record, usage_of

ZONE = ZoneInfo("Pacific/Auckland")  # the controller's, which has summer time
MODEL = """
ssh: {user: root}
nodes: {fast: {hosts: h1, sockets: 2, cores_per_socket: 8, memory: 64G, gpus: {h100: 4}}}
partitions: {spare: {nodes: [gpu, fast]}, main: {nodes: [gpu, fast]}}
rates: {currency: EUR, gpu_hour: {h100: 2.00, a100: 1.10}, partitions: {spare: 0.25}}
"""
SACCT = f"""#!{sys.executable} -IS
import json, sys
asked = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
start, end = (int(asked[name].removeprefix("uts")) for name in ("starttime", "endtime"))
for row in json.load(open(sys.argv[0] + ".json")):
    if int(row[5]) <= end and int(row[6]) >= start:
        print(*row, "", sep=asked["delimiter"])
"""
PROGRAMS = {
    "ssh": f'#!/bin/bash\nTZ={ZONE} exec sh -c "${{@: -1}}"\n',
    "sshare": "#!/bin/sh\nprintf '%s||0.5|0.5\\n' root ' physics' '  optics' '  plasma' ' vision'\n",
    "sacct": SACCT,
}


def moment(*parts):
    return int(datetime.datetime(*parts, tzinfo=ZONE).timestamp())


@pytest.fixture
def report(tmp_path, monkeypatch, cli):
    for name, text in PROGRAMS.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    model = write_model(tmp_path / "site", MODEL)

    def run(records, *options, expect=0):
        (tmp_path / "sacct.json").write_text(json.dumps(records))
        return cli("report", model, *options, expect=expect)

    return run


def a_year_of_jobs():
    draw = random.Random(1)
    for number in range(300):
        node, kind = draw.choice([("g1", "a100"), ("h1", "h100")])
        gpus, seconds = draw.randint(1, 4), draw.randrange(60, 20 * 24 * HOUR)
        yield record(
            number,
            draw.randrange(moment(2025, 1, 1), moment(2026, 1, 1) - seconds),
            seconds,
            elapsed=str(seconds // draw.choice([1, 1, 1, 3])),  # some were suspended
            nodes=node,
            resources=f"cpu=4,gres/gpu:{kind}={gpus},gres/gpu={gpus}",
            account=draw.choice(["optics", "plasma", "vision"]),
            partition=draw.choice(["main", "spare"]),
        )


def test_a_years_charges_are_the_plain_sum_over_sacct(report):
    records, expected = list(a_year_of_jobs()), Counter()
    for job in records:
        price = {"g1": 1.10, "h1": 2.00}[job.nodes] * {"main": 1, "spare": 0.25}[job.partition]
        expected[job.account] += int(job.elapsed) / HOUR * int(job.resources[-1]) * price
    expected["physics"] = expected["optics"] + expected["plasma"]
    year = report(records, "--since", "2025-01-01", "--until", "2025-12-31", "--json").json
    assert {row["account"]: row["charge"] for row in year["rollup"]} == pytest.approx(expected)
    assert [row["account"] for row in year["rollup"]] == ["physics", "optics", "plasma", "vision"]


def test_twelve_months_add_up_to_the_year(tmp_path):
    site, records = open_site(write_model(tmp_path, MODEL)), list(a_year_of_jobs())

    def owed(start, end):
        jobs = Jobs(jobs_of(records, site.config, (start, end), {}), 1800)
        return sum(charge.charge for charge in charges_of(site, jobs.totals))

    firsts = [*(moment(2025, month, 1) for month in range(1, 13)), moment(2026, 1, 1)]
    assert sum(map(owed, firsts, firsts[1:])) == pytest.approx(owed(firsts[0], firsts[-1]))


def test_a_job_is_split_at_the_controllers_midnight(report):
    job = [record(1, moment(2025, 9, 30, 21), 4 * HOUR, partition="spare")]
    for month, hours in (("2025-09", 6), ("2025-10", 2)):
        text = report(job, "--month", month, "--table", "charges", "--csv").out
        (row,) = csv.DictReader(io.StringIO(text))
        assert (float(row["gpu_hours"]), row["rate"], row["currency"]) == (hours, "0.275", "EUR")
        assert float(row["charge"]) == pytest.approx(hours * 0.275)


def test_an_account_comes_with_those_below_it_and_no_other(report, tmp_path):
    accounts = enumerate(("optics", "plasma", "vision", "former"))
    jobs = [record(n, moment(2025, 3, 2), account=name) for n, name in accounts]
    text = report(jobs, "--month", "2025-03", "--account", "Physics").out
    assert "optics" in text and "4.40" in text and "vision" not in text
    report(jobs, "--month", "2025-03", "--account", "former", "--html", tmp_path / "page.html")
    assert "2.20" in (tmp_path / "page.html").read_text()
    assert (
        "physics"
        in report([], "--account", "fysics", "--json", expect=2).only("unknown-account")["fix"]
    )


def test_records_that_break_off_give_no_report(report, tmp_path):
    (tmp_path / "sacct").write_text("#!/bin/sh\nkill -9 $PPID\n")
    assert report([], "--json", expect=1).codes == {"host-unreachable"}


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ("--month 2025-13", "2026-12"),
        ("--until 2025-02-30", "2026-12-31"),
        ("--since 01/02/2025", "2026-12-31"),
        ("--since 2025-03-02 --until 2025-03-01", "swap"),
        ("--month 2025-03 --since 7d", "either"),
    ],
)
def test_a_bad_period_is_refused_with_its_fix(options, fix, report):
    assert fix in report([], *options.split(), "--json", expect=2).only("bad-usage")["fix"]


def test_a_mig_instance_costs_its_part_of_the_card_and_no_rate_is_not_free(tmp_path):
    change = """
    nodes: {gpu: {gpus: [{type: a100, count: 2, mig: {1g.10gb: 7}}, {type: t4, count: 1}]}}
    rates: {gpu_hour: {a100: 7}}
    """
    site = open_site(write_model(tmp_path, change))
    jobs = [record(resources=f"gres/gpu:{kind}=1,gres/gpu=1") for kind in ("1g.10gb", "t4")]
    charges = charges_of(site, usage_of(site, jobs).jobs.totals)
    assert [charge.charge for charge in charges] == [pytest.approx(1), None]
    assert ["t4" in finding.message for finding in unpriced(site, charges)] == [True]


@pytest.mark.parametrize(
    ("rates", "code", "fix"),
    [
        ("gpu_hour: {a10: 1}", "unknown-gpu-type", "a100"),
        ("gpu_hour: {a100: '1,10'}", "bad-value", "0.25"),
        ("gpu_hour: {a100: -1}", "bad-value", "0.25"),
        ("partitions: {mian: 2}", "unknown-partition", "main"),
        ("currency: '=1+1'", "bad-value", "EUR"),
    ],
)
def test_a_bad_rate_is_an_error_at_its_line(rates, code, fix, tmp_path):
    (finding,) = check(write_model(tmp_path, f"rates: {{{rates}}}"))
    assert (finding.code, finding.severity) == (code, "error")
    assert fix in finding.fix and finding.place.line > 10
