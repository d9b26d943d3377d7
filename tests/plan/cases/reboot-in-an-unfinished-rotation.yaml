observed: {hosts: {head: {staged_keys: [munge]}}}
options: {reboot: [g1], drain: true}
in_detail: true
plan:
  steps:
    - 'reboot | g1: reboot between jobs'
  drains: g1
  refused: [not-rebooted]
  steps_name:
    - nodes: [g1]
  risks: [running on g1]
  says:
    - g1 | the node was not rebooted, because a change of the cluster is unfinished | run `clustergen apply` first
  orders:
    controller: {exists: false, answers: false, keeps_state: false, can_revert: false}
