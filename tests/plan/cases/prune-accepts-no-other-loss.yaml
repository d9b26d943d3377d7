before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}}
after: {partitions: {main: {allow_accounts: vision}}}
options: {prune: true}
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: AllowAccounts unset -> vision'
    - accounts | users lose access to every partition
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  refused: [access-at-risk]
  steps_name:
    - {}
    - users: [user2]
  says:
    - ' | user2 would lose access | correct the model, or pass --accept-access-loss'
