# The others would turn it away.
before: {firewall: {networks: 10.0.0.0/8}}
after: {firewall: {networks: 10.0.0.0/9}}
observed: {hosts: {g2: {stale: [slurm_logs]}}}
options: {nodes: g1}
plan:
  steps:
    - 'write | head,g[1-2]: update the firewall'
  actions:
    firewall: {write: 'g[1-2],head'}
  preflight: g[1-2],head
