before: {accounts: {vision: {groups: [researchers]}}}
observed:
  undeclared: [[user, stays, vision]]
  database: {groups: {researchers: [stays, stranger]}}
  strangers: [stranger]
  unrecorded_members: [[user, stays, vision], [user, stranger, vision]]
plan:
  steps: ['accounts | record who is in the accounts'' groups, to follow who leaves: stays']
  actions:
    slurm_accounts: {write: head}
  warnings: [unknown-user]
