# Its role makes a new one, under the guards of a rotation.
observed: {hosts: {head: {munge_key: null, drift: [[munge, files, /etc/munge/munge.key, absent]]}}}
in_detail: true
plan:
  steps:
    - 'restart | finish an interrupted rotation: replace the munge key on every host, while slurmctld is stopped'
    - 'restart | head: munge.key was removed'
    - 'restart | g[1-2]: its munge key is not the controller''s'
  actions:
    munge: {restart: 'g[1-2],head'}
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head
  steps_name:
    - {}
    - nodes: [head]
    - nodes: [g1, g2]
