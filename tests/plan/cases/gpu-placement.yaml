# Cores= is taken by a reconfigure.
after: {nodes: {gpu: {gpus: {a100: {count: 4, socket: 1}}}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
in_detail: true
plan:
  steps:
    - 'reconfigure | g[1-2]: its GPUs'' placement or flags in gres.conf change'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  steps_name:
    - nodes: [g1, g2]
  orders:
    rehearsed_nodes: [g1, g2]
    redeclared_nodes: [g1, g2]
