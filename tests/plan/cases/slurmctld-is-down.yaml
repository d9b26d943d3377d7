# The jobs are not known, so a change that can end one is refused.
after: {nodes: {gpu: {hosts: g1}}}
observed:
  hosts: {head: {stopped: [slurmctld]}}
  controller: {nodes: null, partitions: {}}
options: {drain: true}
in_detail: true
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
  steps_name:
    - nodes: [g2]
    - {}
    - nodes: [g2]
    - nodes: [g1]
  risks: [running on g2, asking for node g2]
  says:
    - ' | this change can kill jobs, and slurmctld cannot say which there are | start slurmctld, or pass --accept-job-loss'
  orders:
    controller: {answers: false, jobs_known: false}
    retired:
      - [g2, g2]
    former_hosts:
      - [g2, g2]
