# Its users are not known yet, so the database is not compared.
before: {accounts: {vision: {users: [user1]}}}
after: {directory: {url: "ldaps://ldap.example", base: "dc=example"}}
in_detail: true
plan:
  steps:
    - accounts | set up the QOS, accounts and users
    - 'install | head,g[1-2]: set up SSSD'
  actions:
    slurm_accounts: {write: head}
    sssd: {install: 'g[1-2],head'}
  preflight: g[1-2],head
  steps_name:
    - {}
    - nodes: [head, g1, g2]
  orders:
    accounts: {entries: null}
