---
__prometheus_files: [prometheus.yml, slurm-targets.json, slurm-alerts.yml]
__prometheus_drop_in: /etc/systemd/system/prometheus.service.d/clustergen.conf
__prometheus_is_stale: "{{ __prometheus_unit is changed or 'prometheus' not in __clustergen_host.receipts }}"
