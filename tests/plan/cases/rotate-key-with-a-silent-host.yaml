observed: {unreachable: [g2]}
options: {rotate_key: munge}
in_detail: true
plan:
  steps:
    - restart | replace the munge key on every host, while slurmctld is stopped; g2 cannot get the new key
  drains: g[1-2]
  resumes: g1
  refused: [key-not-rotated]
  steps_name:
    - {}
  risks: [running on g2]
  says:
    - 'g2 | no answer | check the host and the ssh settings; if it is out for repair, give it `down: true` under exceptions'
    - g2 | this host does not answer, so it would keep the old key and lose its jobs | bring it back, or mark it down under exceptions
  orders:
    key_switch:
      name: munge
      hosts: [g1]
