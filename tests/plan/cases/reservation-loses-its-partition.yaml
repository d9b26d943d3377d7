# --accept-access-loss accepts that.
before: {partitions: {old: {nodes: gpu}}}
after: {partitions: {old: DROP}}
observed:
  reservations: [{name: course, nodes: g1, partition: old}]
options: {accept_access_loss: true}
in_detail: true
plan:
  steps:
    - drain | remove partition old
    - drain | Slurm deletes reservation course, as its partition old goes
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  drains_partitions: [old]
  steps_name:
    - {}
    - reservations: [course]
  risks: [in partition old, in reservation course]
  orders:
    reopened_partitions: [old]
