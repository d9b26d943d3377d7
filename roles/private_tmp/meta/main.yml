---
galaxy_info:
  description: Writes job_container.conf, by which each job gets its own /tmp and /dev/shm
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
