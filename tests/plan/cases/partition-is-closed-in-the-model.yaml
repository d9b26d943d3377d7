after: {partitions: {main: {conf: {State: DOWN}}}}
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: State unset -> DOWN'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  steps_name:
    - {}
  orders:
    controller:
      declared_states:
        - [main, DOWN]
