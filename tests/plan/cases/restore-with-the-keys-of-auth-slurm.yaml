before: {rest_api: true, slurm: {auth: slurm}}
observed: {hosts: {"head,g[1-2]": {secrets: {/etc/slurm/slurm.key: one, /etc/slurm/jwt_hs256.key: two}}}}
options: {restore: [state, database]}
in_detail: true
plan:
  steps:
    - 'restart | head: restore the state from /backups/state'
    - 'restart | head: restore the database from /backups/database'
    - accounts | set up the QOS, accounts and users
    - accounts | remove the users who have left the model, though the backup may have them
  actions:
    auth_jwt: {restart: head}
    auth_slurm: {restart: 'g[1-2],head'}
    mariadb: {restart: head}
    slurm_accounts: {write: head}
    slurm_config: {write: head}
    slurmctld: {stop-and-start: head}
    slurmdbd: {restart: head}
  controller: restart
  preflight: head
  refused: [records-at-risk]
  steps_name:
    - {}
    - {loses: records}
    - {}
    - {}
  risks: [in partition main]
  says:
    - ' | records of jobs would be lost: head: restore the database from /backups/database | if you can do without them, pass --accept-job-loss'
  orders:
    accounts: {entries: null, remove_former: true}
    restored:
      - [state, head, /backups/state, null]
      - [database, head, /backups/database, null]
    keys_in_use: ['jwt:two', 'slurm:one']
