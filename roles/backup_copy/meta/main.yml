---
galaxy_info:
  description: Copies each backup away from its host, encrypted if asked
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
