# The busy node keeps its driver.
before: {driver: 550}
after: {driver: 570}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}]
options: {nodes: g2}
in_detail: true
plan:
  steps:
    - 'reboot | g2: driver 550.163.01 proprietary -> 570, in batches'
  actions:
    nvidia_driver: {replace: g2}
  driver_batches: [g2]
  preflight: g2
  steps_name:
    - nodes: [g2]
