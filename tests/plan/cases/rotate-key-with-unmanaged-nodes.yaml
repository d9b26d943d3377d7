before: {nodes: {other: {hosts: x1, cpus: 4, memory: 8G, managed: false}}, partitions: {main: {nodes: ALL}}}
options: {rotate_key: munge}
in_detail: true
plan:
  steps:
    - restart | replace the munge key on every host, while slurmctld is stopped; x1 cannot get the new key
  drains: g[1-2],x1
  resumes: g[1-2],x1
  refused: [key-not-rotated]
  steps_name:
    - {}
  risks: [running on x1]
  says:
    - ' | nodes that `apply` does not manage would keep the old key, and lose their jobs | replace it by hand, with their image'
  orders:
    key_switch:
      name: munge
      hosts: [g1, g2]
