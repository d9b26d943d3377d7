# So does --accept-job-loss.
after: {nodes: {gpu: {hosts: g1}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
options: {accept_job_loss: true}
plan:
  steps:
    - drain | retire g2
    - 'reconfigure | partition main: loses g2'
    - 'write | g2: stop Slurm and munge, and remove the cluster''s keys and passwords'
  actions:
    slurm_config: {reconfigure: g1, write: head}
    slurmctld: {reconfigure: head}
    slurmd: {retire: g2}
  controller: reconfigure
  drains: g2
  jobs_at_risk: ['2']
