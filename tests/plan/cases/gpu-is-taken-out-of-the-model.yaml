# The admin has asked for that, so closing it needs no consent.
after: {nodes: {gpu: {gpus: {a100: 3}}}}
observed: {hosts: {g1: {stale: [slurm_base], open_gpus: [0, 1, 2, 3]}}}
plan:
  steps:
    - 'drain | g[1-2]: Gres gpu:a100:4 -> gpu:a100:3'
    - 'drain | g[1-2]: its devices in gres.conf change'
    - 'reconfigure | partition main: DefCpuPerGPU 8 -> 10'
    - 'reconfigure | partition main: TRESBillingWeights GRES/gpu:a100 8 -> 10'
    - 'write | g1: update clustergen''s code and Slurm''s commands'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    slurm_base: {write: g1}
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {reconfigure: head}
    slurmd: {stop-and-start: 'g[1-2]'}
  controller: reconfigure
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2]
  warnings: [price-changes]
