"""`build-slurm`: SchedMD's source, built into a signed repository for the hosts' system."""
