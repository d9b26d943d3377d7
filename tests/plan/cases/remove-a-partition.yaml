# A job that names it among others is at risk too.
before: {partitions: {old: {nodes: gpu}}}
after: {partitions: {old: DROP}}
observed:
  jobs: [{id: 1, "on": g1, partition: old}, {id: 2, partition: "old,main"}, {id: 3, "on": g2}]
in_detail: true
plan:
  steps:
    - drain | remove partition old
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  drains_partitions: [old]
  jobs_at_risk: ['1', '2']
  refused: [jobs-at-risk]
  steps_name:
    - jobs: ['1', '2']
  risks: [in partition old]
  says:
    - ' | this change would kill jobs 1 (user1, no time limit), 2 (user1, pending) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    reopened_partitions: [old]
