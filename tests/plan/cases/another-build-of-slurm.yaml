# It replaces the same libraries as an upgrade does.
after: {packages: {slurm: schedmd}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
plan:
  steps:
    - 'drain | head,g[1-2]: Slurm''s packages change from distribution to schedmd'
    - 'restart | head: back up, and stop slurmctld for the upgrade'
    - 'install | head,g[1-2]: update clustergen''s code and Slurm''s commands'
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
  jobs_at_risk: ['1', '2']
  refused: [jobs-at-risk]
