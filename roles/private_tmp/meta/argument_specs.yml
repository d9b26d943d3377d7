---
argument_specs:
  main:
    short_description: Writes job_container.conf, by which each job gets its own /tmp and /dev/shm
    description: slurm.conf needs JobContainerType=job_container/tmpfs and PrologFlags=Contain. Change the folder
      only while no job runs.
    options:
      private_tmp_dir:
        type: str
        description: Where on each node the jobs' /tmp are kept. slurmd makes it.
      private_tmp_shared:
        type: bool
        description: Let a job see later mounts, as of autofs. It needs Slurm 23.02.
