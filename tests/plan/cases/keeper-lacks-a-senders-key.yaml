observed: {hosts: {head: {backup_keys: [new]}, g1: {backup_keys: [old]}}}
in_detail: true
plan:
  steps:
    - 'write | g1: take the backups of head'
  actions:
    backup_keeper: {write: g1}
  preflight: g1
  steps_name:
    - nodes: [g1]
