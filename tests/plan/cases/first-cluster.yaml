# Bare hosts get every role, and the driver before any node is in service.
observed: {bare: true}
in_detail: true
plan:
  steps:
    - install | stand up test with g[1-2]
    - accounts | set up the QOS, accounts and users
    - 'reboot | g[1-2]: install the NVIDIA driver, which may need a reboot'
    - 'install | head,g[1-2]: set up clustergen''s code and Slurm''s commands'
    - 'install | head,g[1-2]: set up Slurm''s files'
    - 'install | head,g[1-2]: set up munge'
    - 'install | head: set up MariaDB'
    - 'install | head: set up slurmdbd'
    - 'install | head: set up slurmctld'
    - 'install | g[1-2]: set up slurmd'
    - 'install | g[1-2]: set up pam_slurm_adopt'
    - 'install | head,g[1-2]: set up the rotation of logs'
    - 'install | head: set up the backups'
    - 'install | head: set up the sending of the backups to a second host (backup.second_copy)'
    - 'install | g1: set up the second copies of the backups'
    - 'install | head: set up the timer of the history and the repairs'
  actions:
    backup_keeper: {install: g1}
    backup_sender: {install: head}
    mariadb: {install: head}
    munge: {install: 'g[1-2],head'}
    node_login: {install: 'g[1-2]'}
    node_repair: {install: head}
    nvidia_driver: {install: 'g[1-2]'}
    slurm_accounts: {write: head}
    slurm_backup: {install: head}
    slurm_base: {install: 'g[1-2],head'}
    slurm_config: {install: 'g[1-2],head'}
    slurm_logs: {install: 'g[1-2],head'}
    slurmctld: {install: head}
    slurmd: {install: 'g[1-2]'}
    slurmdbd: {install: head}
  controller: restart
  preflight: g[1-2],head
  steps_name:
    - {}
    - {}
    - nodes: [g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [head]
    - nodes: [head]
    - nodes: [head]
    - nodes: [g1, g2]
    - nodes: [g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [head]
    - nodes: [head]
    - nodes: [g1]
    - nodes: [head]
  orders:
    controller: {exists: false, answers: false, can_revert: false}
    accounts: {entries: null}
