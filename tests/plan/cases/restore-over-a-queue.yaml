# The present jobs would be replaced.
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
options: {restore: [state, database]}
in_detail: true
plan:
  steps:
    - 'restart | head: restore the state from /backups/state'
    - 'restart | head: restore the database from /backups/database'
    - accounts | set up the QOS, accounts and users
    - accounts | remove the users who have left the model, though the backup may have them
  actions:
    mariadb: {restart: head}
    munge: {restart: 'g[1-2],head'}
    slurm_accounts: {write: head}
    slurm_config: {write: head}
    slurmctld: {stop-and-start: head}
    slurmdbd: {restart: head}
  controller: restart
  preflight: head
  jobs_at_risk: ['1', '2']
  refused: [jobs-at-risk, records-at-risk]
  steps_name:
    - jobs: ['1', '2']
    - {loses: records}
    - {}
    - {}
  risks: [in partition main]
  says:
    - ' | this change would kill jobs 1 (user1, no time limit), 2 (user1, no time limit) | pass --accept-job-loss'
    - ' | records of jobs would be lost: head: restore the database from /backups/database | if you can do without them, pass --accept-job-loss'
  orders:
    accounts: {entries: null, remove_former: true}
    restored:
      - [state, head, /backups/state, null]
      - [database, head, /backups/database, null]
    keys_in_use: ['munge:digest of the munge key']
