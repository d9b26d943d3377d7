before: {qos: {high: {}}, accounts: {vision: {users: [user1], qos: [normal, high]}}}
after: {accounts: {vision: {qos: [normal]}}}
observed: {jobs: [{id: 1, account: vision, qos: high}]}
plan:
  steps:
    - 'accounts | account vision: QOS high,normal -> normal'
    - drain | pending jobs would never start, as account vision may no longer use QOS high
  actions:
    slurm_accounts: {write: head}
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
