# Nobody has had access to lose.
observed: {hosts: {"g[1-2]": {no_receipt: [node_login]}}}
in_detail: true
plan:
  steps:
    - 'install | g[1-2]: set up pam_slurm_adopt'
  actions:
    node_login: {install: 'g[1-2]'}
  preflight: g[1-2]
  steps_name:
    - nodes: [g1, g2]
