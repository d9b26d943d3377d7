before: {login: l1, backup: false}
after: {login: DROP}
observed: {hosts: {l1: {boot_id: same}, head: {boot_id: same}}}
in_detail: true
plan: {}
