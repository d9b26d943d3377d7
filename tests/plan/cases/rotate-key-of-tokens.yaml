# No job depends on that key, so nothing is drained.
before: {rest_api: true, nodes: {other: {hosts: x1, cpus: 4, memory: 8G, managed: false}}, partitions: {main: {nodes: ALL}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
options: {rotate_key: jwt}
in_detail: true
plan:
  steps:
    - restart | replace the JWT key, which ends every token, and restart slurmctld and slurmdbd
  steps_name:
    - {}
  orders:
    key_switch:
      name: jwt
      hosts: []
