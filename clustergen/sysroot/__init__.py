"""Clean roots of a system, for the lab's hosts and for building Slurm."""
