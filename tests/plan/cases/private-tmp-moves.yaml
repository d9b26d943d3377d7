# No key of slurm.conf changes, and the nodes are drained all the same.
before: {private_tmp: true}
after: {private_tmp: {dir: /local/jobs}}
observed:
  jobs: [{id: 1, 'on': g1}]
  hosts:
    g[1-2]: {texts: {/etc/slurm/job_container.conf: BasePath=/var/tmp/slurm-jobs}}
in_detail: true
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
  steps_name:
    - nodes: [g1, g2]
      jobs: ['1']
    - nodes: [head, g1, g2]
  risks: ['running on g1,g2']
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
