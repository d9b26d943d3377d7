after: {slurm: {slurmdbd_conf: {PurgeJobAfter: 6months}}}
observed: {hosts: {head: {stopped: [mariadb]}}}
plan:
  steps:
    - 'restart | slurmdbd.conf: PurgeJobAfter unset -> 6months'
    - 'restart | head: update slurmdbd'
  actions:
    slurmdbd: {restart: head}
  preflight: head
  warnings: [records-at-risk, not-backed-up]
  refused: [records-at-risk]
