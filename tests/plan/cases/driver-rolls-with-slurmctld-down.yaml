before: {driver: 550}
after: {driver: 570}
observed: {controller: {nodes: null}}
options: {drain: true}
in_detail: true
plan:
  steps:
    - 'reboot | g[1-2]: driver 550.163.01 proprietary -> 570, in batches'
  actions:
    nvidia_driver: {replace: 'g[1-2]'}
  driver_batches: [g1, g2]
  preflight: g[1-2]
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2]
  says:
    - ' | this change can kill jobs, and slurmctld cannot say which there are | start slurmctld, or pass --accept-job-loss'
  orders:
    controller: {answers: false, jobs_known: false}
