---
gpu_sampler_metrics_dir: ''
