# The present one is saved first, under its own name.
before: {accounting: {database: {name: old}}}
after: {accounting: {database: {name: new}}}
in_detail: true
plan:
  steps:
    - 'restart | slurmdbd.conf: StorageLoc old -> new'
    - accounts | set up the QOS, accounts and users
    - 'write | head: back up the database first'
    - 'write | head,g[1-2]: update Slurm''s files'
    - 'restart | head: update slurmdbd'
  actions:
    slurm_accounts: {write: head}
    slurm_config: {write: 'g[1-2],head'}
    slurmdbd: {restart: head}
  preflight: head
  warnings: [records-at-risk]
  refused: [records-at-risk]
  steps_name:
    - {loses: records}
    - {}
    - nodes: [head]
    - nodes: [head, g1, g2]
    - nodes: [head]
  says:
    - ' | slurmdbd.conf: StorageLoc old -> new: the history stays in the old database, unless you have copied it to the new one | if you need those records, keep the old value'
    - ' | records of jobs would be lost: slurmdbd.conf: StorageLoc old -> new | if you can do without them, pass --accept-record-loss'
  orders:
    accounts: {entries: null, new_database: true}
    saved_database: [head, old]
