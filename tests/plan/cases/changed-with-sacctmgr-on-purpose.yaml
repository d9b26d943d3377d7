before: {accounts: {vision: {users: [user1]}, speech: {users: [user2]}}, accounting: {set_by_hand: [AdminLevel]}}
observed: {database: {admin_levels: {user2: Administrator}}}
in_detail: true
plan: {}
