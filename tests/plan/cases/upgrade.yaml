# Every running job is at risk, and a pending one is not.
before: {slurm: {conf: {UnkillableStepProgram: null}}}
after: {slurm: {version: "26.05", conf: {PrivateData: null}}}
observed:
  jobs: [{id: 2, "on": g2}, {id: 3}]
in_detail: true
plan:
  steps:
    - 'drain | head,g[1-2]: Slurm 24.11 -> 26.05'
    - 'restart | head: back up, and stop slurmctld for the upgrade'
  actions:
    node_login: {write: 'g[1-2]'}
    slurm_base: {upgrade: 'g[1-2],head'}
    slurm_config: {write: head}
    slurmctld: {stop-and-start: head}
    slurmd: {restart: 'g[1-2]'}
    slurmdbd: {restart: head}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head
  jobs_at_risk: ['2']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2]
      jobs: ['2']
    - nodes: [head]
  risks: ['running on g1,g2']
  says:
    - ' | this change would kill jobs 2 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    backed_up: [head]
