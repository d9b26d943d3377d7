---
private_tmp_dir: /var/tmp/slurm-jobs
private_tmp_shared: true
