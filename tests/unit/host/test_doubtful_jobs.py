"""A restored queue, where no database says which jobs have run since the backup."""

from clustergen.host.slurm import doubtful_jobs

BACKED_UP_AT = 100


def job(name, state="RUNNING", **others):
    usual = doubtful_jobs.Queued(name, name, state, "5", "80", "100", "1", "g1", "N/A")
    return usual._replace(**others)


def test_only_a_batch_job_of_the_backup_that_its_node_lacks_is_cancelled():
    queue = [
        job("7"),  # it is still there
        job("8"),
        job("9_2", number="11"),  # the node knows a task by its own number
        job("9_3", "SUSPENDED", number="9"),
        job("12", is_batch="0"),  # salloc may have no process on the node
        job("13", batch_host="silent"),
        job("14+0", number="14", component="0"),
        job("14+1", number="15", component="1"),  # only the first component has a script
        job("16", started="101"),
        job("17", "PENDING", started="N/A"),
    ]
    assert doubtful_jobs.to_cancel(queue, BACKED_UP_AT, {"g1": ["7", "11", "14"]}) == ["8", "9_3"]


def test_only_a_pending_job_of_the_backup_that_could_start_is_held():
    queue = [
        job("7"),
        job("8", "PENDING"),
        job("9_[1-9%2]", "PENDING"),
        job("10", "PENDING", priority="0"),  # its owner could release an admin's hold otherwise
        job("11", "PENDING", submitted="101"),
    ]
    assert doubtful_jobs.to_hold(queue, BACKED_UP_AT) == ["8", "9_[1-9]"]


def test_the_sites_own_scheduler_settings_give_way():
    text = doubtful_jobs.without_scheduling(
        "ClusterName=a\nschedulerparameters = bf_interval=5\nKillWait=9"
    )
    assert text.split() == [
        *("ClusterName=a", "KillWait=9"),
        *("SchedulerParameters=sched_interval=-1,bf_interval=-1", "DebugFlags=NO_CONF_HASH"),
    ]
