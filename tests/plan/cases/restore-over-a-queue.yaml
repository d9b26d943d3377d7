# The present jobs would be replaced.
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
options: {restore: [state, database]}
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
