---
galaxy_info:
  description: Mounts shared file systems that exist
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
