# Each host that runs a role gets the new code, and so does the controller.
observed: {hosts: {"head,g[1-2]": {stale: [slurm_base, slurm_logs]}}}
options: {only: [upkeep], nodes: g1}
plan:
  steps:
    - 'write | g1: update the rotation of logs'
    - 'write | g1,head: update clustergen''s code and Slurm''s commands'
  actions:
    slurm_base: {write: 'g1,head'}
    slurm_logs: {write: g1}
  preflight: g1,head
