# A portal's account goes, and with it a reservation.
before:
  accounts: {vision: {shares: 40, users: [user1]}, speech: {users: [user2]}}
observed:
  undeclared: [[account, portal, ""]]
  reservations: [{name: course, nodes: g1, accounts: [portal]}]
options: {prune: true}
in_detail: true
plan:
  steps:
    - accounts | remove account portal
    - drain | Slurm deletes reservation course, as its account portal goes
  actions:
    slurm_accounts: {write: head}
  refused: [reservation-at-risk]
  steps_name:
    - {}
    - reservations: [course]
  risks: [in reservation course]
  says:
    - ' | Slurm would delete reservation course | move or delete it with scontrol, or pass --accept-access-loss'
  orders:
    accounts:
      entries: [account portal]
      prune: true
      remove_former: true
