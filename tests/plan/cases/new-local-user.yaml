# The association is shown, though the Unix user is only about to be made.
before:
  accounts: {vision: {shares: 40, users: [user1]}, speech: {users: [user2]}}
after: {users: {user3: {uid: 3003}}, accounts: {vision: {users: [user1, user3]}}}
observed: {strangers: [user3]}
in_detail: true
plan:
  steps:
    - accounts | add user user3 in vision
    - 'install | head,g[1-2]: set up the local users'
  actions:
    local_users: {install: 'g[1-2],head'}
    slurm_accounts: {write: head}
  preflight: g[1-2],head
  steps_name:
    - {}
    - nodes: [head, g1, g2]
  orders:
    accounts:
      entries: [user user3 in vision, user user3]
