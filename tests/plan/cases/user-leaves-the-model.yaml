# What a portal added stays.
before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, users: {user1: {uid: 3001}, user2: {uid: 3002, ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE}}}
after: {accounts: {speech: DROP}, users: {user2: DROP}}
observed:
  undeclared: [[user, guest, vision]]
  jobs: [{id: 1, "on": g1, user: user2, account: speech}, {id: 2, "on": g1, account: vision}]
in_detail: true
plan:
  steps:
    - accounts | remove user user2 in speech
    - accounts | remove account speech
    - accounts | users lose access to every partition
    - drain | cancel the jobs of the users who are removed
    - write | the local accounts of former users expire
    - 'write | head,g[1-2]: update the local users'
  actions:
    local_users: {write: 'g[1-2],head'}
    slurm_accounts: {write: head}
  preflight: g[1-2],head
  jobs_at_risk: ['1']
  warnings: [undeclared-entries]
  refused: [jobs-at-risk, access-at-risk]
  steps_name:
    - {}
    - {}
    - users: [user2]
    - jobs: ['1']
    - users: [user2]
    - nodes: [head, g1, g2]
  risks: [of user2@speech]
  says:
    - ' | the model does not name 1 of the database''s entries: user guest in vision | they are left as they are; `apply --prune` removes them'
    - ' | this change would kill jobs 1 (user2, no time limit) | wait for them with --drain, or pass --accept-job-loss'
    - ' | user2 would lose access | correct the model, or pass --accept-access-loss'
  orders:
    accounts:
      entries: [user user2 in speech, account speech, user user2]
      remove_former: true
    former_users: [user2]
