before: {accounts: {a: {budget: {gpu_hours: 10, period: month}, users: {user1: {until: 2099-01-01}, user2: {}}}}}
after: {accounts: {a: {users: {user1: {until: 2026-12-31}}}}}
plan:
  steps: ['accounts | user user1 in a: GrpSubmit none -> 0, MaxSubmit none -> 0, GrpJobs none -> 0, MaxJobs none -> 0', 'accounts | user user1 in a: Until 2099-01-01 -> 2026-12-31']
  actions:
    slurm_accounts: {write: head}
  refused: [access-at-risk]
