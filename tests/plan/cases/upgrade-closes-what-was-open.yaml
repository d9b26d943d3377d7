# Each protection is a step of its own.
before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, directory: {url: "ldaps://ldap.example", base: "dc=example"}, monitoring: {prometheus: head}, notices: {mail: {relay: smtp.example, port: 587}}, node_login: {needs_job: false}, slurm: {slurmdbd_conf: {PrivateData: null}}}
after: {node_login: DROP, slurm: {slurmdbd_conf: DROP}}
observed:
  hosts:
    head: {stale: all, open_to_all: [sssd, prometheus, node_exporter, mariadb, mail]}
    g1: {stale: all, open_to_all: [sssd, node_exporter, mail], open_gpus: [0, 1, 2, 3, 4]}
    g2: {stale: all, open_to_all: [sssd, node_exporter, mail], open_gpus: [0, 1, 2, 3]}
in_detail: true
plan:
  steps:
    - 'reconfigure | slurm.conf: PrologFlags unset -> Alloc,Contain'
    - 'restart | slurmdbd.conf: PrivateData unset -> jobs'
    - 'write | head,g[1-2]: from the directory, only the accounts'' users and the admins of node_login can log in, and only the admins where there are no logins or jobs (directory.login)'
    - 'write | head: Prometheus listens only on loopback (monitoring.prometheus_listen)'
    - 'write | head,g[1-2]: the node exporter answers only its scraper (monitoring.scrapers)'
    - 'write | head: MariaDB listens only on loopback (accounting.database.listen)'
    - 'write | g[1-2]: only admins, and users with a job on the node, can log in (node_login.needs_job)'
    - 'write | g1: users lose the GPUs that are not declared (or waive gpu-extra)'
    - 'write | head: mail goes only to a relay that verifies (notices.mail.verify_certificate)'
    - 'write | head,g[1-2]: update clustergen''s code and Slurm''s commands'
    - 'write | g[1-2]: update the NVIDIA driver'
    - 'write | head,g[1-2]: update munge'
    - 'write | head: update MariaDB'
    - 'restart | head: update slurmdbd'
    - 'reconfigure | head: update slurmctld'
    - 'write | g[1-2]: update slurmd'
    - 'restart | head,g[1-2]: update SSSD'
    - 'install | g[1-2]: set up pam_slurm_adopt'
    - 'write | head,g[1-2]: update the rotation of logs'
    - 'write | head: update the backups'
    - 'write | head: update the sending of the backups to a second host (backup.second_copy)'
    - 'write | g1: update the second copies of the backups'
    - 'write | head: update the timer of the history and the repairs'
    - 'restart | head,g[1-2]: update the node exporter'
    - 'restart | head: update the watcher of jobs and nodes'
    - 'restart | head: update Prometheus'
  actions:
    backup_keeper: {write: g1}
    backup_sender: {write: head}
    mariadb: {write: head}
    munge: {write: 'g[1-2],head'}
    node_exporter: {restart: 'g[1-2],head'}
    node_login: {install: 'g[1-2]'}
    node_repair: {write: head}
    nvidia_driver: {write: 'g[1-2]'}
    prometheus: {restart: head}
    slurm_backup: {write: head}
    slurm_base: {write: 'g[1-2],head'}
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurm_logs: {write: 'g[1-2],head'}
    slurm_watch: {restart: head}
    slurmctld: {reconfigure: head}
    slurmd: {write: 'g[1-2]'}
    slurmdbd: {restart: head}
    sssd: {restart: 'g[1-2],head'}
  controller: reconfigure
  preflight: g[1-2],head
  refused: [access-at-risk, access-at-risk, access-at-risk, access-at-risk, access-at-risk, access-at-risk, access-at-risk]
  steps_name:
    - {}
    - {loses: access}
    - nodes: [head, g1, g2]
      loses: access
    - nodes: [head]
      loses: access
    - nodes: [head, g1, g2]
      loses: access
    - nodes: [head]
      loses: access
    - nodes: [g1, g2]
      loses: access
    - nodes: [g1]
      loses: access
    - nodes: [head]
    - nodes: [head, g1, g2]
    - nodes: [g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [head]
    - nodes: [head]
    - nodes: [head]
    - nodes: [g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [g1, g2]
    - nodes: [head, g1, g2]
    - nodes: [head]
    - nodes: [head]
    - nodes: [g1]
    - nodes: [head]
    - nodes: [head, g1, g2]
    - nodes: [head]
    - nodes: [head]
  says:
    - ' | this takes access or a setting away: slurmdbd.conf: PrivateData unset -> jobs | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: head,g[1-2]: from the directory, only the accounts'' users and the admins of node_login can log in, and only the admins where there are no logins or jobs (directory.login) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: head: Prometheus listens only on loopback (monitoring.prometheus_listen) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: head,g[1-2]: the node exporter answers only its scraper (monitoring.scrapers) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: head: MariaDB listens only on loopback (accounting.database.listen) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: g[1-2]: only admins, and users with a job on the node, can log in (node_login.needs_job) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: g1: users lose the GPUs that are not declared (or waive gpu-extra) | correct the model, or pass --accept-access-loss'
