# The new time limit is not applied.
before: {qos: {high: {}}, accounts: {vision: {users: [user1], qos: [normal, high]}}}
after: {accounts: {vision: {shares: 2}}, partitions: {main: {max_time: 1h}}}
observed: {jobs: [{id: 1, account: vision, qos: high, time_limit: 1-00:00:00}]}
options: {only: [accounts]}
plan:
  steps:
    - 'accounts | account vision: shares 1 -> 2'
  actions:
    slurm_accounts: {write: head}
