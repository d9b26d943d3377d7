---
# README.md describes these variables.
slurm_reservations_declared: {}
