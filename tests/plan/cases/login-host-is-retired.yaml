before: {login: l1, backup: false}
after: {login: DROP}
observed: {history: {hosts: {head: head, l1: 10.0.0.9}}}
in_detail: true
plan:
  steps:
    - 'write | l1: stop Slurm and munge, and remove the cluster''s keys and passwords'
  steps_name:
    - nodes: [l1]
  orders:
    former_hosts:
      - [l1, 10.0.0.9]
