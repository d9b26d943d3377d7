before: {slurm: {slurmdbd_conf: {PurgeJobAfter: 6months}}}
after: {slurm: {slurmdbd_conf: {PurgeJobAfter: 12months}}}
in_detail: true
plan:
  steps:
    - 'restart | slurmdbd.conf: PurgeJobAfter 6months -> 12months'
    - 'restart | head: update slurmdbd'
  actions:
    slurmdbd: {restart: head}
  preflight: head
  steps_name:
    - {}
    - nodes: [head]
