# A rotation restarts slurmctld.
before: {slurm: {auth: slurm}}
observed: {controller: {lack_of_room: /var has only 0 KiB free}}
options: {rotate_key: slurm}
in_detail: true
plan:
  steps:
    - restart | replace slurm.key, and restart Slurm's daemons on every host
  drains: g[1-2]
  resumes: g[1-2]
  refused: [state-not-saved]
  steps_name:
    - {}
  says:
    - 'head | slurmctld cannot save its state, so a restart would lose jobs: /var has only 0 KiB free | make room there; do not restart or reconfigure slurmctld until then'
  orders:
    key_switch:
      name: slurm
      hosts: [g1, g2]
