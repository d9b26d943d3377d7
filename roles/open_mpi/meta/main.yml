---
galaxy_info:
  description: Installs Open MPI, and the PMIx library that Slurm loads
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
