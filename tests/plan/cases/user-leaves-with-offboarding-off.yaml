before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, offboarding: {users: false}, users: {user1: {uid: 3001}, user2: {uid: 3002, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE}}}
after: {accounts: {speech: DROP}, users: {user2: DROP}}
in_detail: true
plan:
  steps:
    - write | users lose their SSH keys
    - 'write | head,g[1-2]: update the local users'
  actions:
    local_users: {write: 'g[1-2],head'}
  preflight: g[1-2],head
  warnings: [undeclared-entries]
  refused: [access-at-risk]
  steps_name:
    - users: [user2]
    - nodes: [head, g1, g2]
  says:
    - ' | the model does not name 2 of the database''s entries: user user2 in speech, account speech | they are left as they are; `apply --prune` removes them'
    - ' | user2 would lose access | correct the model, or pass --accept-access-loss'
