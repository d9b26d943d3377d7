# Even a pending job may be an srun that waits.
after: {slurm: {auth: slurm}}
observed:
  jobs: [{id: 1}]
plan:
  steps:
    - 'drain | slurm.conf: AuthType auth/munge -> auth/slurm (running jobs, and an srun that waits, could no longer reach the daemons)'
    - 'drain | slurm.conf: CredType unset -> cred/slurm (a running step keeps the old plugin or path, and the daemons could no longer follow it)'
    - 'restart | slurmdbd.conf: AuthType auth/munge -> auth/slurm'
    - 'restart | head: update slurmdbd'
    - 'install | head,g[1-2]: set up the key of auth/slurm'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    auth_slurm: {install: 'g[1-2],head'}
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {restart: head}
    slurmd: {stop-and-start: 'g[1-2]'}
    slurmdbd: {restart: head}
  controller: restart
  drains: g[1-2]
  drains_partitions: [main]
  resumes: g[1-2]
  preflight: g[1-2],head
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
