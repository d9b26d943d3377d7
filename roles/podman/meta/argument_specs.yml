---
argument_specs:
  main:
    short_description: Sets rootless Podman up for Slurm's jobs
    description: In a job, `podman` keeps its images in /tmp, stays in the job's cgroups, and gives a container
      the job's GPUs and the driver's libraries. Outside a job it is unchanged.
    options: {}
