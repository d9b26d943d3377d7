---
galaxy_info:
  description: Tests the idle GPU nodes on a timer
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
