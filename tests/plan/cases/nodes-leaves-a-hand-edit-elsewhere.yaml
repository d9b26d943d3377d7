# Only the controller's own files are put right.
observed: {hosts: {"head,g2": {drift: [[slurm_config, files, /etc/slurm/gres.conf, absent]]}}}
options: {nodes: g1}
plan:
  steps:
    - 'write | head: gres.conf was removed'
  actions:
    slurm_config: {write: head}
