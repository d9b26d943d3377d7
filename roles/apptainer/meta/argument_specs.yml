---
argument_specs:
  main:
    short_description: Installs Apptainer
    description: Where the system has no package, give slurm_base a repository that has one. A container runs as
      its user, inside the job's cgroups.
    options: {}
