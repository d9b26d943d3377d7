# A new controller would end the jobs of nodes that still run.
observed:
  hosts: {head: {stopped: [munge, mariadb, slurmdbd, slurmctld], no_receipt: [slurmctld], loaded: {}}}
  controller: {nodes: null, partitions: {}, database: null}
in_detail: true
plan:
  steps:
    - install | stand up test with g[1-2]
    - accounts | set up the QOS, accounts and users
    - 'install | head: set up slurmctld'
  actions:
    slurm_accounts: {write: head}
    slurmctld: {install: head}
  controller: restart
  preflight: head
  refused: [controller-lost]
  steps_name:
    - {}
    - {}
    - nodes: [head]
  says:
    - g1,g2 | these nodes run slurmd, but the controller is new and empty, so it would end their jobs | restore the controller with `clustergen restore`, or start afresh with --accept-job-loss
  orders:
    controller: {exists: false, answers: false, can_revert: false}
    accounts: {entries: null}
    orphans: [g1, g2]
