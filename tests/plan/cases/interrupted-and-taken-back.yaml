# slurmctld may already run the new partition, with jobs in it.
observed:
  jobs: [{id: 1, "on": g1, partition: new}]
  hosts: {"head,g[1-2]": {open_change: true}}
  files:
    written_texts: {partitions: {new: {nodes: gpu}}}
    loaded_texts: {partitions: {new: {nodes: gpu}}}
in_detail: true
plan:
  steps:
    - drain | remove partition new
    - 'write | head,g[1-2]: finish an interrupted change of Slurm''s files'
  actions:
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  drains_partitions: [new]
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - jobs: ['1']
    - nodes: [head, g1, g2]
  risks: [in partition new]
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    controller: {can_revert: false}
    reopened_partitions: [new]
