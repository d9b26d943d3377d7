# The idle node goes first.
before: {driver: 550}
after: {driver: 570}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}]
in_detail: true
plan:
  steps:
    - 'reboot | g[1-2]: driver 550.163.01 proprietary -> 570, in batches'
  actions:
    nvidia_driver: {replace: 'g[1-2]'}
  driver_batches: [g2, g1]
  preflight: g[1-2]
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2]
      jobs: ['1']
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
