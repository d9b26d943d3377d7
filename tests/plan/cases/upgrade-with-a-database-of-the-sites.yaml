before: {accounting: {database: {host: db, password_env: DB}}, login: l1, rest_api: true, slurm: {auth: slurm, conf: {UnkillableStepProgram: null}}}
after: {slurm: {version: "25.05"}}
in_detail: true
plan:
  steps:
    - 'drain | head,l1,g[1-2]: Slurm 24.11 -> 25.05'
    - 'restart | head: back up, and stop slurmctld for the upgrade'
  actions:
    node_login: {write: 'g[1-2]'}
    sackd: {restart: l1}
    slurm_base: {upgrade: 'g[1-2],head,l1'}
    slurm_config: {write: 'head,l1'}
    slurmctld: {stop-and-start: head}
    slurmd: {restart: 'g[1-2]'}
    slurmdbd: {restart: head}
    slurmrestd: {restart: head}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head,l1
  warnings: [not-backed-up]
  steps_name:
    - nodes: [g1, g2]
    - nodes: [head]
  risks: ['running on g1,g2']
  says:
    - ' | clustergen does not manage this database server, so it is not backed up | back it up now; a slurmdbd that someone else runs must be upgraded first'
  orders:
    backed_up: [head]
