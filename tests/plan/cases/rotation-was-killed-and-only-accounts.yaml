observed: {hosts: {head: {staged_keys: [munge]}}}
options: {only: [accounts]}
in_detail: true
plan: {}
