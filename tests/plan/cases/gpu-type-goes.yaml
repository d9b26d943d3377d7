# A pending job that asks for the type is at risk, and one for any GPU is not.
after: {nodes: {gpu: {gpus: {l4: 4}}}}
observed:
  jobs: [{id: 1, gpus: 1, type: a100}, {id: 2, gpus: 1}]
in_detail: true
plan:
  steps:
    - 'drain | g[1-2]: Gres gpu:a100:4 -> gpu:l4:4'
    - 'drain | g[1-2]: its GPUs'' placement or flags in gres.conf change'
    - drain | no node has GPU type a100 any more
    - 'reconfigure | partition main: TRESBillingWeights adds GRES/gpu:l4=8, drops GRES/gpu:a100=8'
    - 'reconfigure | slurm.conf: AccountingStorageTRES adds gres/gpu:l4, drops gres/gpu:a100'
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
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2]
    - nodes: [g1, g2]
    - jobs: ['1']
    - {}
    - {}
    - nodes: [g1, g2]
  risks: ['holding GPUs on g1,g2', asking for GPU type a100]
  says:
    - ' | this change would kill jobs 1 (user1, pending) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    rehearsed_nodes: [g1, g2]
    redeclared_nodes: [g1, g2]
