before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}}
observed: {database: {removed_users: [[user, user3, vision]]}}
options: {restore: [state, database], accept_job_loss: true, accept_record_loss: true}
in_detail: true
plan:
  steps:
    - 'restart | head: restore the state from /backups/state'
    - 'restart | head: restore the database from /backups/database'
    - accounts | set up the QOS, accounts and users
    - 'accounts | remove the users who have left the model, though the backup may have them: user3 in vision'
  actions:
    mariadb: {restart: head}
    munge: {restart: 'g[1-2],head'}
    slurm_accounts: {write: head}
    slurm_config: {write: head}
    slurmctld: {stop-and-start: head}
    slurmdbd: {restart: head}
  controller: restart
  preflight: head
  steps_name:
    - {}
    - {loses: records}
    - {}
    - {}
  risks: [in partition main]
  orders:
    accounts: {entries: null, remove_former: true}
    restored:
      - [state, head, /backups/state, null]
      - [database, head, /backups/database, null]
    keys_in_use: ['munge:digest of the munge key']
