# A running step would not find the job's namespace.
after: {private_tmp: true}
observed:
  jobs: [{id: 1, 'on': g1}]
plan:
  steps:
    - 'drain | slurm.conf: JobContainerType unset -> job_container/tmpfs (a running step keeps the old plugin or path, and the daemons could no longer follow it)'
    - 'install | head,g[1-2]: set up the jobs'' private /tmp'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    private_tmp: {install: 'g[1-2],head'}
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {restart: head}
    slurmd: {stop-and-start: 'g[1-2]'}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
