# A user who has a job and gets no account would be shut out.
before: {accounting: false}
after: {accounting: true, accounts: {vision: {users: [user2]}}}
observed:
  jobs: [{id: 1, user: user1}]
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: TRESBillingWeights unset -> CPU=1,Mem=0.526478G,GRES/gpu:a100=8'
    - 'drain | slurm.conf: JobAcctGatherType unset -> jobacct_gather/cgroup (a running step keeps the old plugin or path, and the daemons could no longer follow it)'
    - 'reconfigure | slurm.conf: PriorityWeightFairshare unset -> 10000'
    - 'reconfigure | slurm.conf: PriorityWeightAge unset -> 1000'
    - 'reconfigure | slurm.conf: PriorityFlags unset -> MAX_TRES'
    - 'reconfigure | slurm.conf: AccountingStorageType unset -> accounting_storage/slurmdbd'
    - 'reconfigure | slurm.conf: AccountingStorageHost unset -> head'
    - 'reconfigure | slurm.conf: AccountingStorageTRES unset -> gres/gpu,gres/gpu:a100'
    - 'reconfigure | slurm.conf: AccountingStorageEnforce unset -> associations,limits,qos'
    - accounts | set up the QOS, accounts and users
    - accounts | users lose access to every partition
    - 'install | head: set up MariaDB'
    - 'install | head: set up slurmdbd'
    - 'write | head,g[1-2]: update the rotation of logs'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    mariadb: {install: head}
    slurm_accounts: {write: head}
    slurm_config: {write: 'g[1-2],head'}
    slurm_logs: {write: 'g[1-2],head'}
    slurmctld: {restart: head}
    slurmd: {stop-and-start: 'g[1-2]'}
    slurmdbd: {install: head}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head
  refused: [access-at-risk]
  steps_name:
    - {}
    - nodes: [g1, g2]
    - {}
    - {}
    - {}
    - {}
    - {}
    - {}
    - {}
    - {}
    - users: [user1]
    - nodes: [head]
    - nodes: [head]
    - nodes: [head, g1, g2]
    - nodes: [g1, g2]
  risks: ['running on g1,g2']
  says:
    - ' | user1 would lose access | correct the model, or pass --accept-access-loss'
  orders:
    accounts: {entries: null, new_database: true}
