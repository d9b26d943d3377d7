---
slurm_reservations_declared: {}
