---
galaxy_info:
  description: Sets rootless Podman up for Slurm's jobs
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
