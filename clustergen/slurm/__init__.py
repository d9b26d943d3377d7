"""What is true of Slurm: its files as data, its keys by release, and its rules."""
