# Only slurmdbd restarts, and the plan says what goes.
after: {slurm: {slurmdbd_conf: {PurgeJobAfter: 12month}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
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
