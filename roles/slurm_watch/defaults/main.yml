---
slurm_watch_shared: false
slurm_watch_daemons: {}
slurm_watch_notifies: false
slurm_watch_webhook: ''
slurm_watch_proxy: ''
slurm_watch_allow_http: false
