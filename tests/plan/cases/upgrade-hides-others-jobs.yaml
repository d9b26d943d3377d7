# From 25.11, Slurm would show every user the command lines in the queue.
after: {slurm: {version: "26.05"}}
plan:
  steps:
    - 'drain | head,g[1-2]: Slurm 24.11 -> 26.05'
    - 'restart | head: back up, and stop slurmctld for the upgrade'
    - 'reconfigure | slurm.conf: UnkillableStepProgram /usr/local/sbin/clustergen-kill-failed -> unset'
    - 'reconfigure | slurm.conf: PrivateData unset -> jobs'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    node_login: {write: 'g[1-2]'}
    slurm_base: {upgrade: 'g[1-2],head'}
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {stop-and-start: head}
    slurmd: {stop-and-start: 'g[1-2]'}
    slurmdbd: {restart: head}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head
  refused: [access-at-risk]
