# The jobs would be left behind.
after: {slurm: {state_dir: /srv/state}}
in_detail: true
plan:
  steps:
    - 'restart | slurm.conf: StateSaveLocation /var/lib/slurm/slurmctld -> /srv/state'
    - 'restart | head: update slurmctld'
    - 'restart | g[1-2]: restart slurmd while slurmctld is stopped'
  actions:
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {restart: head}
    slurmd: {restart-paused: 'g[1-2]'}
  controller: restart
  preflight: head
  refused: [would-lose-state]
  steps_name:
    - {}
    - nodes: [head]
    - nodes: [g1, g2]
  says:
    - ' | slurm.conf: StateSaveLocation /var/lib/slurm/slurmctld -> /srv/state: slurmctld would start with no jobs | keep the old value, or empty the queue, stop Slurm and move its state by hand'
