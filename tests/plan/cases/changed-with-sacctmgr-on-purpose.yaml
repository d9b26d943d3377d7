before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, accounting: {set_by_hand: [AdminLevel]}}
observed: {set_with_sacctmgr: {user user2 in speech: {AdminLevel: Administrator}}}
in_detail: true
plan: {}
