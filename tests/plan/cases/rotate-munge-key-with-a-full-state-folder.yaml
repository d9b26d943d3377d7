# slurmctld runs on.
observed: {controller: {lack_of_room: /var has only 0 KiB free}}
options: {rotate_key: munge}
in_detail: true
plan:
  steps:
    - restart | replace the munge key, and restart munge on every host
  drains: g[1-2]
  resumes: g[1-2]
  steps_name:
    - {}
  orders:
    key_switch:
      name: munge
      hosts: [g1, g2]
