before: {accounts: {vision: {groups: [researchers]}}}
observed:
  undeclared: [[user, stays, vision], [user, has_left, vision], [user, of_a_portal, vision]]
  database: {groups: {researchers: [stays]}, directory_users: [stays, has_left, of_a_portal]}
  once_declared: [[user, has_left, vision]]
in_detail: true
plan:
  steps: [accounts | remove user has_left in vision, accounts | users lose access to every partition]
  actions:
    slurm_accounts: {write: head}
  warnings: [undeclared-entries, left-group]
  refused: [access-at-risk]
  steps_name:
  - {}
  - users: [has_left]
  says: [' | the model does not name 1 of the database''s entries: user of_a_portal in vision | they are left as they are; `apply --prune` removes them',
    ' | in account vision, but in none of its groups: of_a_portal | they stay in the account until you pass --prune', ' | has_left would lose access | correct
      the model, or pass --accept-access-loss']
  orders:
    accounts:
      entries: [user has_left in vision, user has_left]
      remove_former: true
