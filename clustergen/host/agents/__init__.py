"""What systemd and Slurm start on a host: the health check, the sampler, notices and backups."""
