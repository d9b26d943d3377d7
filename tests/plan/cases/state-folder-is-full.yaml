after: {partitions: {main: {max_time: 3d}}}
observed: {controller: {lack_of_room: /var has only 0 KiB free}}
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: MaxTime unset -> 3-00:00:00'
    - 'reconfigure | slurm.conf: SchedulerParameters bf_window 43200 -> 4320, bf_resolution 1800 -> 180'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  refused: [state-not-saved]
  steps_name:
    - {}
    - {}
  says:
    - 'head | slurmctld cannot save its state, so a restart would lose jobs: /var has only 0 KiB free | make room there; do not restart or reconfigure slurmctld until then'
