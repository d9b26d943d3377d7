"""`validate --deep`: active tests, as Slurm jobs. It runs on the controller."""
