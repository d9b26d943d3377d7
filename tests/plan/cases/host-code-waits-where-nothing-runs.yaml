observed: {hosts: {"head,g[1-2]": {stale: [slurm_base]}}}
options: {only: [upkeep]}
plan: {}
