# The old key must not come back from the backup.
observed: {hosts: {head: {staged_keys: [munge]}}}
options: {restore: [state]}
in_detail: true
plan:
  steps:
    - 'restart | head: restore the state from /backups/state'
    - 'restart | finish an interrupted rotation: replace the munge key on every host, while slurmctld is stopped'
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
  drains: g[1-2]
  resumes: g[1-2]
  preflight: head
  steps_name:
    - {}
    - {}
    - {}
    - {}
  risks: [in partition main]
  orders:
    accounts: {entries: null, remove_former: true}
    restored:
      - [state, head, /backups/state, null]
    key_switch:
      name: munge
      hosts: [g1, g2]
    keys_in_use: ['munge:new']
