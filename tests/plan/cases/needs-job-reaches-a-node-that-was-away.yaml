observed: {hosts: {g2: {no_receipt: [node_login], stale: [slurm_base]}}}
in_detail: true
plan:
  steps:
    - 'write | g2: update clustergen''s code and Slurm''s commands'
    - 'install | g2: set up pam_slurm_adopt'
  actions:
    node_login: {install: g2}
    slurm_base: {write: g2}
  preflight: g2
  steps_name:
    - nodes: [g2]
    - nodes: [g2]
