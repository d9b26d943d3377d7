# The other nodes get the key all the same.
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
  hosts: {head: {munge_key: new, loaded_keys: {munge: new}, drift: [[munge, files, /etc/munge/munge.key, other]]}}
options: {nodes: g1}
in_detail: true
plan:
  steps:
    - 'restart | g[1-2]: its munge key is not the controller''s'
  actions:
    munge: {restart: 'g[1-2]'}
  preflight: g[1-2]
  steps_name:
    - nodes: [g1, g2]
