# Its MIG layout changes only now, so it is drained now.
before:
  nodes: {gpu: {gpus: [{type: a100, mig: {3g.40gb: 2}}, {type: a100, count: 3}]}}
observed:
  jobs: [{id: 1, "on": g2, gpus: 1}]
  hosts: {g2: {as_for: {nodes: {gpu: {gpus: {a100: 4}}}}}}
in_detail: true
plan:
  steps:
    - 'drain | g2: its MIG layout changes'
    - 'write | g2: update Slurm''s files'
    - 'restart | g2: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    slurm_config: {write: g2}
    slurmd: {stop-and-start: g2}
  drains: g2
  resumes: g2
  preflight: g2
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g2]
      jobs: ['1']
    - nodes: [g2]
    - nodes: [g2]
  risks: [holding GPUs on g2]
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    redeclared_nodes: [g2]
