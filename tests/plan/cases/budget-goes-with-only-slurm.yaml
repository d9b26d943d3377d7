before: {accounts: {a: {budget: {gpu_hours: 10, period: month}, users: {user1: {until: 2099-01-01}, user2: {}}}}}
after: {accounts: {a: {budget: DROP}}}
options: {only: [slurm]}
plan:
  steps: ['reconfigure | slurm.conf: AccountingStorageEnforce drops safe']
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  refused: [bad-usage]
