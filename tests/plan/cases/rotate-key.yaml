# Every node is drained, and no job is at risk.
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
options: {rotate_key: munge}
in_detail: true
plan:
  steps:
    - restart | replace the munge key on every host, while slurmctld is stopped
  drains: g[1-2]
  resumes: g[1-2]
  steps_name:
    - {}
  orders:
    key_switch:
      name: munge
      hosts: [g1, g2]
