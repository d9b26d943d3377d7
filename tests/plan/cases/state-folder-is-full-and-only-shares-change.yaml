before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}}
after: {accounts: {vision: {shares: 5}}}
observed: {controller: {lack_of_room: /var has only 0 KiB free}}
in_detail: true
plan:
  steps:
    - 'accounts | account vision: shares 1 -> 5'
  actions:
    slurm_accounts: {write: head}
  steps_name:
    - {}
  orders:
    accounts:
      entries: [account vision]
