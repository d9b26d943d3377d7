# And not to a bare one.
before: {nodes: {gpu: {hosts: "g[1-3]"}}}
after: {slurm: {conf: {KillWait: 5}}}
observed: {hosts: {g2: {stopped: [slurmd, munge]}, g3: {no_receipt: [slurm_config], stopped: [slurmd, munge]}}}
options: {nodes: g1, only: [slurm]}
plan:
  steps:
    - 'reconfigure | slurm.conf: KillWait unset -> 5'
  actions:
    slurm_config: {reconfigure: g1, write: 'g2,head'}
    slurmctld: {reconfigure: head}
  controller: reconfigure
