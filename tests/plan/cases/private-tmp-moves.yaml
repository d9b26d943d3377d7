# No key of slurm.conf changes, and the nodes are drained all the same.
before: {private_tmp: true}
after: {private_tmp: {dir: /local/jobs}}
observed:
  jobs: [{id: 1, 'on': g1}]
  hosts:
    g[1-2]: {texts: {/etc/slurm/job_container.conf: BasePath=/var/tmp/slurm-jobs}}
plan:
  steps:
    - 'drain | g[1-2]: the jobs'' /tmp moves to /local/jobs'
    - 'write | head,g[1-2]: update the jobs'' private /tmp'
  actions:
    private_tmp: {write: 'g[1-2],head'}
    slurmd: {restart: 'g[1-2]'}
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
