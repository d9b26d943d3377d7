# Slurm's files wait.
before:
  accounts: {vision: {shares: 40, users: [user1]}, speech: {users: [user2]}}
after: {slurm: {conf: {KillWait: 5}}, accounts: {vision: {shares: 60}}}
options: {only: [accounts]}
in_detail: true
plan:
  steps:
    - 'accounts | account vision: shares 40 -> 60'
  actions:
    slurm_accounts: {write: head}
  steps_name:
    - {}
  orders:
    accounts:
      entries: [account vision]
