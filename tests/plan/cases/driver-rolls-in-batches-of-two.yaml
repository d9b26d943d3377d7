# The idle nodes go first, and each group by itself.
before: {driver: 550, nodes: {gpu: {hosts: "g[1-3]"}, more: {hosts: m1, cpus: 8, memory: 64G, gpus: {a100: 1}}}, partitions: {main: {nodes: ALL}}}
after: {driver: {version: 570, batch: 2}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}]
  hosts: {m1: {stopped: [slurmd]}}
in_detail: true
plan:
  steps:
    - 'reboot | g[1-3],m1: driver 550.163.01 proprietary -> 570, in batches'
  actions:
    nvidia_driver: {replace: 'g[1-3],m1'}
  driver_batches: ['g[2-3]', g1, m1]
  preflight: g[1-3],m1
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2, g3, m1]
      jobs: ['1']
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
