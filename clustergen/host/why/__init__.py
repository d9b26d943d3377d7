"""`why` and `clustergen-why`: what keeps a job waiting, from what Slurm's own commands show."""
