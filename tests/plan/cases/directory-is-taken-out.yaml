before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, directory: {url: "ldaps://ldap.example", base: "dc=example"}}
after: {directory: DROP}
observed: {database: {directory_users: [user1]}}
in_detail: true
plan:
  steps:
    - write | the directory's users can no longer log in or submit jobs
    - 'write | head,g[1-2]: stop managing SSSD'
  actions:
    sssd: {withdraw: 'g[1-2],head'}
  preflight: g[1-2],head
  refused: [access-at-risk]
  steps_name:
    - users: [user1]
    - nodes: [head, g1, g2]
  says:
    - ' | user1 would lose access | correct the model, or pass --accept-access-loss'
