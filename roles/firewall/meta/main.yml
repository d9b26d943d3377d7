---
galaxy_info:
  description: Closes Slurm's ports and its database to hosts outside the cluster
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
