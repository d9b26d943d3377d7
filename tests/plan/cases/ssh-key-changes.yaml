before: {users: {user1: {uid: 3001, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE}, user2: {uid: 3002, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE}}}
after: {users: {user1: {ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE2}, user2: {ssh_keys: DROP}}}
observed: {hosts: {head: {local_users: {user1: old, user2: old}}}}
in_detail: true
plan:
  steps:
    - write | change the SSH keys of user1
    - write | users lose their SSH keys
    - 'write | head,g[1-2]: update the local users'
  actions:
    local_users: {write: 'g[1-2],head'}
  preflight: g[1-2],head
  refused: [access-at-risk]
  steps_name:
    - {}
    - users: [user2]
    - nodes: [head, g1, g2]
  says:
    - ' | user2 would lose access | correct the model, or pass --accept-access-loss'
