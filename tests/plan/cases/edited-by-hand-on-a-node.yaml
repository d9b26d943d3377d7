# Only that node is written to.
observed:
  hosts: {g2: {drift: [[slurm_config, files, /etc/slurm/slurm.conf, "0:0 644 other"]]}}
in_detail: true
plan:
  steps:
    - 'write | g2: slurm.conf edited by hand'
  actions:
    slurm_config: {write: g2}
  steps_name:
    - nodes: [g2]
