# No flag accepts the loss of state.
before: {slurm: {version: "22.05"}}
after:
  slurm: {conf: {SelectType: select/cons_res}}
options: {accept_job_loss: true}
in_detail: true
plan:
  steps:
    - 'restart | slurm.conf: SelectType select/cons_tres -> select/cons_res'
    - 'restart | g[1-2]: restart slurmd while slurmctld is stopped'
  actions:
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {restart: head}
    slurmd: {restart-paused: 'g[1-2]'}
  controller: restart
  refused: [would-lose-state]
  steps_name:
    - {}
    - nodes: [g1, g2]
  says:
    - ' | slurm.conf: SelectType select/cons_tres -> select/cons_res: slurmctld would drop the jobs that the old plugin saved | keep the old value, or empty the queue, stop Slurm and move its state by hand'
  orders:
    controller: {keeps_state: false}
