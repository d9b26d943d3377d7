---
- name: Make, change and delete the declared reservations
  clustergen.slurm.slurm_reservations:
    reservations: "{{ slurm_reservations_declared }}"
