# Every role is due, and no daemon of Slurm restarts.
before: {driver: 550}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}]
  hosts: {"head,g[1-2]": {stale: all}}
plan:
  steps:
    - 'write | head,g[1-2]: update clustergen''s code and Slurm''s commands'
    - 'write | g[1-2]: update the NVIDIA driver'
    - 'write | head,g[1-2]: update Slurm''s files'
    - 'write | head,g[1-2]: update munge'
    - 'write | head: update MariaDB'
    - 'write | head: update slurmdbd'
    - 'write | head: update slurmctld'
    - 'write | g[1-2]: update slurmd'
    - 'write | g[1-2]: update pam_slurm_adopt'
    - 'write | head,g[1-2]: update the rotation of logs'
    - 'write | head: update the backups'
    - 'write | head: update the sending of the backups to a second host (backup.second_copy)'
    - 'write | g1: update the second copies of the backups'
    - 'write | head: update the timer of the history and the repairs'
  actions:
    backup_keeper: {write: g1}
    backup_sender: {write: head}
    mariadb: {write: head}
    munge: {write: 'g[1-2],head'}
    node_login: {write: 'g[1-2]'}
    node_repair: {write: head}
    nvidia_driver: {write: 'g[1-2]'}
    slurm_backup: {write: head}
    slurm_base: {write: 'g[1-2],head'}
    slurm_config: {write: 'g[1-2],head'}
    slurm_logs: {write: 'g[1-2],head'}
    slurmctld: {write: head}
    slurmd: {write: 'g[1-2]'}
    slurmdbd: {write: head}
  preflight: g[1-2],head
