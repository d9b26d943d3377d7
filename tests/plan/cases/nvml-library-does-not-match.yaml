# The loaded module fits, and still the driver has to be installed again.
before: {driver: 550}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}]
  hosts: {g1: {driver: {nvml_error: LibRmVersionMismatch}}}
in_detail: true
plan:
  steps:
    - 'reboot | g1: driver 550.163.01 proprietary (NVML: LibRmVersionMismatch) -> 550, in batches'
  actions:
    nvidia_driver: {replace: g1}
  driver_batches: [g1]
  preflight: g1
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1]
      jobs: ['1']
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
