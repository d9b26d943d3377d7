# The hardware of the node in service is compared first.
after: {gpu_types: {a100: {product: A100-PCIE, memory: 80G}}}
observed: {reasons: {g2: mine}}
in_detail: true
plan:
  steps:
    - 'write | head,g[1-2]: update Slurm''s files'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
  steps_name:
    - nodes: [head, g1, g2]
  orders:
    redeclared_nodes: [g1]
