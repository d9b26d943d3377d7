before: {controllers: [head, head2], slurm: {state_dir: /srv/state, full_failover: true}}
after: {partitions: {main: {max_time: 3d}}}
observed: {unreachable: [head], in_charge: head2}
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: MaxTime unset -> 3-00:00:00'
    - 'reconfigure | slurm.conf: SchedulerParameters bf_window 43200 -> 4320, bf_resolution 1800 -> 180'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head2}
    slurmctld: {reconfigure: head2}
  controller: reconfigure
  warnings: [not-judged, backup-in-control]
  steps_name:
    - {}
    - {}
  says:
    - 'head | no answer | check the host and the ssh settings; if it is out for repair, give it `down: true` under exceptions'
    - ' | slurmdbd is away with the primary, so the accounts stay as they are | apply again once it is back'
    - head2 | head does not answer, so this goes through the backup controller | apply again once head is back, as it will start on the files that it had
