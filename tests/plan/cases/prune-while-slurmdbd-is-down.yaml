# What cannot be shown is not removed.
before:
  accounts: {vision: {shares: 40, users: [user1]}, speech: {users: [user2]}}
observed:
  hosts: {head: {stopped: [slurmdbd], drift: [[slurmdbd, units, slurmdbd, failed enabled]]}}
  controller: {database: null}
options: {prune: true}
plan:
  steps:
    - accounts | set up the QOS, accounts and users
    - 'restart | head: slurmdbd is now failed and enabled'
  actions:
    slurm_accounts: {write: head}
    slurmdbd: {restart: head}
  preflight: head
  warnings: [not-pruned]
