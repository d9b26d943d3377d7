before: {nodes: {gpu: {hosts: "g[1-4]"}}}
observed:
  reasons: {g3: "clustergen apply: ", g4: mine}
  hosts: {g1: {open_change: true}, g2: {staged_keys: [munge]}}
options: {reboot: [g1, g2, g3, g4], drain: true}
in_detail: true
plan:
  steps:
    - 'reboot | g[1-4]: reboot between jobs'
  drains: g[1-4]
  refused: [not-rebooted]
  steps_name:
    - nodes: [g1, g2, g3, g4]
  risks: ['running on g1,g2,g3,g4']
  says:
    - g1,g2,g3 | the node was not rebooted, because a change of the cluster is unfinished | run `clustergen apply` first
  orders:
    controller: {exists: false, answers: false, keeps_state: false, can_revert: false}
