# The jobs are not known, so a change that can end one is refused.
after: {nodes: {gpu: {hosts: g1}}}
observed:
  hosts: {head: {stopped: [slurmctld]}}
  controller: {nodes: null, partitions: {}}
options: {drain: true}
plan:
  steps:
    - drain | retire g2
    - 'reconfigure | partition main: loses g2'
    - 'write | g2: stop Slurm and munge, and remove the cluster''s keys and passwords'
    - 'restart | g1: restart slurmd while slurmctld is stopped'
  actions:
    slurm_config: {write: 'g1,head'}
    slurmctld: {restart: head}
    slurmd: {restart-paused: g1, retire: g2}
  controller: restart
  drains: g2
  refused: [jobs-at-risk]
