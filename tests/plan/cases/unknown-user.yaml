# Slurm is not told of a user whom the controller does not know.
before:
  accounts: {vision: {shares: 40, users: [user1]}, speech: {users: [user2]}}
after: {accounts: {vision: {users: [user1, user3]}}}
observed: {strangers: [user3]}
in_detail: true
plan:
  warnings: [unknown-user]
  says:
    - ' | the controller has no Unix user for user3, so Slurm was not told of them | add them under `users:` in cluster.yaml, or create them on the hosts yourself; then apply again'
