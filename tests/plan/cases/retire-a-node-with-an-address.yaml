before: {addresses: {g2: 10.0.0.2}}
after: {nodes: {gpu: {hosts: g1}}, addresses: DROP}
observed: {hosts: {g2: {stopped: [slurmd]}}}
in_detail: true
plan:
  steps:
    - drain | retire g2
    - 'reconfigure | partition main: loses g2'
    - 'write | g2: stop Slurm and munge, and remove the cluster''s keys and passwords'
  actions:
    slurm_config: {reconfigure: g1, write: head}
    slurmctld: {reconfigure: head}
    slurmd: {retire: g2}
  controller: reconfigure
  drains: g2
  steps_name:
    - nodes: [g2]
    - {}
    - nodes: [g2]
  risks: [running on g2, asking for node g2]
  orders:
    retired:
      - [g2, 10.0.0.2]
    former_hosts:
      - [g2, 10.0.0.2]
