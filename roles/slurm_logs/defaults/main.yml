---
slurm_logs_files:
  slurmctld: /var/log/slurm/slurmctld.log
  slurmd: /var/log/slurm/slurmd.log
  slurmdbd: /var/log/slurm/slurmdbd.log
