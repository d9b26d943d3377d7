before: {login: l1, backup: false, offboarding: {hosts: false}}
after: {login: DROP}
in_detail: true
plan: {}
