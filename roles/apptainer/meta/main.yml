---
galaxy_info:
  description: Installs Apptainer
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
