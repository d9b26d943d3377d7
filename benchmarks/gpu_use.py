"""The sampler and `report`, in a lab."""

import time

from benchmarks.in_the_lab import lab_of
from benchmarks.timing import CLUSTERGEN, once, row
from clustergen.host.slurm.job_records import COLUMNS
from clustergen.lab.access import ssh_command
from tests.support.labs import eventually

MODEL = "accounts: {a: {users: [user1]}}\nmonitoring: {sampler: true, textfile_dir: /run/metrics}"
_WATCHED_SECONDS = 40


def _sampler(lab):
    """Eight jobs, each loading one of eight GPUs, at the default interval."""
    for _ in range(8):
        lab.submit("user1", "--gres=gpu:1", "gpu-load 3000")
    metrics = "grep -c 'utilization.*job_id' /var/lib/prometheus/node-exporter/clustergen-gpus.prom"
    eventually(lambda: lab.answer("g01", metrics) == "8")

    def used():
        pid = "$(systemctl show --value -p MainPID clustergen-sampler)"
        return (
            sum(map(int, lab.sh(f"cut -d' ' -f1 /proc/{pid}/task/*/schedstat", "g01").split()))
            / 1e9
        )

    before, start = used(), time.monotonic()
    time.sleep(_WATCHED_SECONDS)
    percent = 100 * (used() - before) / (time.monotonic() - start)
    row("the sampler's part of a core, 8 GPUs", percent, "the limit", 1, 1, "%")
    lab.clear_queue()


def _copy_a_job(lab, count):
    """Copies of a real record, a second apart, straight into the database."""
    eventually(lambda: "clustergen1" in lab.sh("sacct -XnP -j 1 -o SystemComment"))
    sql = "mariadb -N slurm_acct_db -e"
    columns = [line.split()[0] for line in lab.sh(f"{sql} 'describe test_job_table'").splitlines()]
    own = {"job_db_inx": "1000 + seq", "id_job": "1000 + seq", "job_name": "concat('train-', seq)"}
    own |= {
        f"time_{event}": f"time_{event} - seq" for event in ("submit", "eligible", "start", "end")
    }
    own["system_comment"] = "replace(system_comment, time_start, time_start - seq)"
    values = ", ".join(own.get(column, f"\\`{column}\\`") for column in columns)
    lab.sh(
        f'{sql} "insert into test_job_table select {values} from test_job_table, seq_1_to_{count} where id_job = 1"'
    )


def report(folder):
    with lab_of(folder, 2, MODEL) as lab:
        _sampler(lab)
        _copy_a_job(lab, 1_000_000)

        def ours(*options):
            return lambda: once(*CLUSTERGEN, "report", lab.folder, "--since", "12d", *options)

        sacct = f"SLURM_TIME_FORMAT=%s sacct -aXDnp -S now-12days -E now -o {COLUMNS}"
        (accounts,) = lab.clustergen("report", "--since", "12d", "--table", "accounts").json[
            "accounts"
        ]
        assert accounts["jobs"] >= 1_000_000  # this has also filled MariaDB's cache
        fed, text, data = once(*ssh_command(lab.folder, "head"), sacct), ours()(), ours("--json")()
    row("`report`, 1,000,000 jobs", text.seconds, "`sacct`", fed.seconds, 2)
    row("the same with `--json`, which prints every job", data.seconds, "`sacct`", fed.seconds, 2)
    row(
        "the most memory of the two", max(text.megabytes, data.megabytes), "the limit", 300, 1, "MB"
    )
