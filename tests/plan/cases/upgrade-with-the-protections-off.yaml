before:
  {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, directory: {url: "ldaps://ldap.example", base: "dc=example", login: everyone},
   monitoring: {prometheus: head, prometheus_listen: 0.0.0.0, scrapers: any}, accounting: {database: {listen: 0.0.0.0}},
   notices: {mail: {relay: smtp.example, port: 587, verify_certificate: false}}, node_login: {needs_job: false},
   backup: {second_copy: false}, exceptions: {g1: {reason: display, waive: gpu-extra}}}
observed:
  hosts:
    head: {stale: all, open_to_all: [sssd, prometheus, node_exporter, mariadb, mail]}
    g1: {stale: all, open_to_all: [sssd, node_exporter, mail], open_gpus: [0, 1, 2, 3, 4]}
in_detail: true
plan:
  steps:
    - 'write | head,g1: update clustergen''s code and Slurm''s commands'
    - 'write | g1: update the NVIDIA driver'
    - 'write | head,g1: update Slurm''s files'
    - 'write | head,g1: update munge'
    - 'write | head: update MariaDB'
    - 'write | head: update slurmdbd'
    - 'write | head: update slurmctld'
    - 'write | g1: update slurmd'
    - 'restart | head,g1: update SSSD'
    - 'write | head,g1: update the rotation of logs'
    - 'write | head: update the backups'
    - 'write | head: update the timer of the history and the repairs'
    - 'restart | head,g1: update the node exporter'
    - 'restart | head: update the watcher of jobs and nodes'
    - 'restart | head: update Prometheus'
  actions:
    mariadb: {write: head}
    munge: {write: 'g1,head'}
    node_exporter: {restart: 'g1,head'}
    node_repair: {write: head}
    nvidia_driver: {write: g1}
    prometheus: {restart: head}
    slurm_backup: {write: head}
    slurm_base: {write: 'g1,head'}
    slurm_config: {write: 'g1,head'}
    slurm_logs: {write: 'g1,head'}
    slurm_watch: {restart: head}
    slurmctld: {write: head}
    slurmd: {write: g1}
    slurmdbd: {write: head}
    sssd: {restart: 'g1,head'}
  preflight: g1,head
  steps_name:
    - nodes: [head, g1]
    - nodes: [g1]
    - nodes: [head, g1]
    - nodes: [head, g1]
    - nodes: [head]
    - nodes: [head]
    - nodes: [head]
    - nodes: [g1]
    - nodes: [head, g1]
    - nodes: [head, g1]
    - nodes: [head]
    - nodes: [head]
    - nodes: [head, g1]
    - nodes: [head]
    - nodes: [head]
