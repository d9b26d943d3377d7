before: {accounts: {a: {budget: {gpu_hours: 10, period: month}, users: {user1: {until: 2099-01-01}, user2: {}}}}}
after: {accounts: {a: {budget: {gpu_hours: 2}}}}
observed: {jobs: [{id: 7, gpus: 4, account: a, time_limit: '1:00:00'}]}
plan:
  steps: ['accounts | account a: budget in GPU-hours 10/month -> 2/month', 'drain | pending jobs would never start, as they ask for more than the whole budget of account a']
  actions:
    slurm_accounts: {write: head}
  jobs_at_risk: ['7']
  refused: [jobs-at-risk]
