# Only slurmdbd restarts, and the plan says what goes.
after: {slurm: {slurmdbd_conf: {PurgeJobAfter: 12month}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
in_detail: true
plan:
  steps:
    - 'restart | slurmdbd.conf: PurgeJobAfter unset -> 12month'
    - 'write | head: back up the database first'
    - 'restart | head: update slurmdbd'
  actions:
    slurmdbd: {restart: head}
  preflight: head
  warnings: [records-at-risk]
  refused: [records-at-risk]
  steps_name:
    - {loses: records}
    - nodes: [head]
    - nodes: [head]
  says:
    - ' | slurmdbd.conf: PurgeJobAfter unset -> 12month: slurmdbd deletes the records that are older than that | if you need those records, keep the old value'
    - ' | records of jobs would be lost: slurmdbd.conf: PurgeJobAfter unset -> 12month | if you can do without them, pass --accept-record-loss'
  orders:
    saved_database: [head, slurm_acct_db]
