# An upgrade cannot be narrowed.
before: {slurm: {conf: {UnkillableStepProgram: null}}}
after: {slurm: {version: "26.05", conf: {PrivateData: null}}}
options: {only: [slurm]}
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
  refused: [bad-usage]
  steps_name:
    - nodes: [g1, g2]
    - nodes: [head]
  risks: ['running on g1,g2']
  says:
    - ' | head,g[1-2]: Slurm 24.11 -> 26.05 cannot be done in part | drop --nodes and --only'
  orders:
    backed_up: [head]
