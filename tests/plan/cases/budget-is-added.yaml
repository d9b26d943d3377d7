# Slurm has to hold limits safely before it gets this one.
before: {accounts: {a: {users: [user1]}}}
after: {accounts: {a: {budget: {gpu_hours: 10, period: month}}}}
plan:
  steps: ['reconfigure | slurm.conf: AccountingStorageEnforce adds safe', 'accounts | account a: budget in GPU-hours none -> 10/month', 'install | head: set up the timer of the budgets and last days']
  actions:
    account_terms: {install: head}
    slurm_accounts: {write: head}
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  preflight: head
