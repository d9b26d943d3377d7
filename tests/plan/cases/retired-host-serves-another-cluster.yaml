before: {login: l1, backup: false}
after: {login: DROP}
observed: {hosts: {l1: {munge_key: another}}}
in_detail: true
plan: {}
