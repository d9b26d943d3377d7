before: {slurm: {require_gpu_type: true}}
observed: {hosts: {head: {stale: [slurmctld], loaded: {slurmctld: {}}}}}
plan:
  steps:
    - restart | slurmctld reads its files again; no setting changes
    - 'restart | head: update slurmctld'
  actions:
    slurmctld: {restart: head}
  controller: restart
  preflight: head
