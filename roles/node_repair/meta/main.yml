---
dependencies:
  - role: clustergen.slurm.clustergen_host
