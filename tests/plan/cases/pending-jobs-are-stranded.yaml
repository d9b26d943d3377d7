# Job 3 is not touched, and job 4 was stuck before.
before: {partitions: {main: {max_time: 2d}}}
after: {partitions: {main: {max_time: 12h}}}
observed:
  jobs: [{id: 1, "on": g1, time_limit: 1-00:00:00}, {id: 2, time_limit: 1-00:00:00}, {id: 3, time_limit: "10:00"}, {id: 4, time_limit: 3-00:00:00}]
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: MaxTime 2-00:00:00 -> 12:00:00'
    - 'reconfigure | slurm.conf: SchedulerParameters bf_window 2880 -> 1440, bf_resolution 120 -> 60'
    - drain | pending jobs would never start, as their time limit is over the MaxTime of partition main
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  jobs_at_risk: ['2']
  refused: [jobs-at-risk]
  steps_name:
    - {}
    - {}
    - jobs: ['2']
  risks: [still pending as 2]
  says:
    - ' | this change would leave jobs 2 (user1, pending) pending for good | wait for them with --drain, or pass --accept-job-loss'
