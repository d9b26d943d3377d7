before: {accounting: {database: {host: db, password_env: DB}}}
after: {slurm: {slurmdbd_conf: {PurgeJobAfter: 6months}}}
options: {accept_record_loss: true}
in_detail: true
plan:
  steps:
    - 'restart | slurmdbd.conf: PurgeJobAfter unset -> 6months'
    - 'restart | head: update slurmdbd'
  actions:
    slurmdbd: {restart: head}
  preflight: head
  warnings: [records-at-risk, not-backed-up]
  steps_name:
    - {loses: records}
    - nodes: [head]
  says:
    - ' | slurmdbd.conf: PurgeJobAfter unset -> 6months: slurmdbd deletes the records that are older than that | if you need those records, keep the old value'
    - ' | clustergen cannot reach the present database, so it is not backed up first | back it up yourself now'
