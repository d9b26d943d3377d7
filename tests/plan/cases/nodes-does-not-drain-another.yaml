# The change is refused.
after: {nodes: {gpu: {gpus: {a100: 3}}}}
options: {nodes: g1}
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
  warnings: [price-changes]
  refused: [outside-nodes]
  steps_name:
    - nodes: [g1, g2]
    - nodes: [g1, g2]
    - {}
    - {}
    - nodes: [g1, g2]
  risks: ['holding GPUs on g1,g2']
  says:
    - ' | what jobs in partition main cost in fair-share changes: GRES/gpu:a100 8 -> 10 | if that is not meant, state the old prices under partitions.main.billing'
    - g2 | this change has to drain or restart these nodes, and --nodes leaves them out | apply it without --nodes, or add them to --nodes
  orders:
    rehearsed_nodes: [g1, g2]
    redeclared_nodes: [g1, g2]
