before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}}
observed:
  set_with_sacctmgr: {user user1 in vision: {MaxWall: "00:10:00"}, user user2 in speech: {AdminLevel: Administrator}}
  undeclared: [[coordinator, user1, speech]]
in_detail: true
plan:
  steps:
    - 'accounts | user user1 in vision: MaxWall 00:10:00 -> none (it was set with sacctmgr; accounting.set_by_hand can keep MaxWall)'
    - 'accounts | user user2: AdminLevel Administrator -> None (it was set with sacctmgr; accounting.set_by_hand can keep AdminLevel)'
    - accounts | remove coordinator user1 in speech (it was set with sacctmgr; accounting.set_by_hand can keep Coordinators)
  actions:
    slurm_accounts: {write: head}
  refused: [access-at-risk, access-at-risk, access-at-risk]
  steps_name:
    - {loses: access}
    - {loses: access}
    - {loses: access}
  says:
    - ' | this takes access or a setting away: user user1 in vision: MaxWall 00:10:00 -> none (it was set with sacctmgr; accounting.set_by_hand can keep MaxWall) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: user user2: AdminLevel Administrator -> None (it was set with sacctmgr; accounting.set_by_hand can keep AdminLevel) | correct the model, or pass --accept-access-loss'
    - ' | this takes access or a setting away: remove coordinator user1 in speech (it was set with sacctmgr; accounting.set_by_hand can keep Coordinators) | correct the model, or pass --accept-access-loss'
  orders:
    accounts:
      reset: ['user user1 in vision: MaxWall 00:10:00 -> none', 'user user2: AdminLevel Administrator -> None', remove coordinator user1 in speech]
