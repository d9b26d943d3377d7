# A job that holds no GPU survives a change of GPUs.
after: {nodes: {gpu: {gpus: {a100: 3}}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
in_detail: true
plan:
  steps:
    - 'drain | g[1-2]: Gres gpu:a100:4 -> gpu:a100:3'
    - 'drain | g[1-2]: its devices in gres.conf change'
    - 'reconfigure | partition main: DefCpuPerGPU 8 -> 10'
    - 'reconfigure | partition main: TRESBillingWeights GRES/gpu:a100 8 -> 10'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {reconfigure: head}
    slurmd: {stop-and-start: 'g[1-2]'}
  controller: reconfigure
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2]
  jobs_at_risk: ['1']
  warnings: [price-changes]
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2]
      jobs: ['1']
    - nodes: [g1, g2]
      jobs: ['1']
    - {}
    - {}
    - nodes: [g1, g2]
  risks: ['holding GPUs on g1,g2']
  says:
    - ' | what jobs in partition main cost in fair-share changes: GRES/gpu:a100 8 -> 10 | if that is not meant, state the old prices under partitions.main.billing'
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    rehearsed_nodes: [g1, g2]
    redeclared_nodes: [g1, g2]
