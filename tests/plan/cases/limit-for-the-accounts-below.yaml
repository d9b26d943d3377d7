# slurmdbd would not tell slurmctld of the members further down.
before: {accounts: {top: {}, team: {parent: top, users: [user1]}}}
after: {accounts: {top: {per_job: {gpus: 2}}}}
plan:
  steps:
    - 'accounts | account top: MaxTRES gres/gpu none -> 2'
    - reconfigure | slurmctld reads the accounts again, so that each member inherits the new limits
  actions:
    slurm_accounts: {write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
