before: {partitions: {main: {max_time: 2d}}}
after: {partitions: {main: {max_time: 12h}}, nodes: {gpu: {hosts: g1}}}
observed:
  jobs: [{id: 1, "on": g2}, {id: 2, time_limit: 1-00:00:00}, {id: 3, time_limit: 1-00:00:00, asks_for: g2}]
in_detail: true
plan:
  steps:
    - drain | retire g2
    - 'reconfigure | partition main: loses g2'
    - 'reconfigure | partition main: MaxTime 2-00:00:00 -> 12:00:00'
    - 'reconfigure | slurm.conf: SchedulerParameters bf_window 2880 -> 1440, bf_resolution 120 -> 60'
    - drain | pending jobs would never start, as their time limit is over the MaxTime of partition main
    - 'write | g2: stop Slurm and munge, and remove the cluster''s keys and passwords'
  actions:
    slurm_config: {reconfigure: g1, write: head}
    slurmctld: {reconfigure: head}
    slurmd: {retire: g2}
  controller: reconfigure
  drains: g2
  jobs_at_risk: ['1', '2', '3']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g2]
      jobs: ['1', '3']
    - {}
    - {}
    - {}
    - jobs: ['2']
    - nodes: [g2]
  risks: [running on g2, asking for node g2, still pending as 2]
  says:
    - ' | this change would kill jobs 1 (user1, no time limit), 3 (user1, pending), and leave jobs 2 (user1, pending) pending for good | wait for them with --drain, or pass --accept-job-loss'
  orders:
    retired:
      - [g2, g2]
    former_hosts:
      - [g2, g2]
