# Its running job and a pending job that names it are at risk.
after: {nodes: {gpu: {hosts: g1}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}, {id: 3, asks_for: g2}, {id: 4}]
in_detail: true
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
  jobs_at_risk: ['2', '3']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g2]
      jobs: ['2', '3']
    - {}
    - nodes: [g2]
  risks: [running on g2, asking for node g2]
  says:
    - ' | this change would kill jobs 2 (user1, no time limit), 3 (user1, pending) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    retired:
      - [g2, g2]
    former_hosts:
      - [g2, g2]
