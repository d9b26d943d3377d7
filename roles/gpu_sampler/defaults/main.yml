---
gpu_sampler_metrics_dir: ''
gpu_sampler_idle_warning: 0
