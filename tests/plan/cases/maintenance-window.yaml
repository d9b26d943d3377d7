# It costs no job, and touches no file.
after:
  reservations: {power: {maintenance: true, start: '2027-01-31 08:00', duration: 4h}}
observed:
  jobs: [{id: 1, 'on': g1}]
  controller: {local_time: '2027-01-01T00:00:00'}
in_detail: true
plan:
  steps:
    - 'write | create maintenance window power: all nodes for root, from 2027-01-31 08:00 to 2027-01-31 12:00'
  actions:
    slurm_reservations: {write: head}
  steps_name:
    - {}
