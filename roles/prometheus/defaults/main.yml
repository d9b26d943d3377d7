---
prometheus_backups: {}
prometheus_alerting: false
prometheus_targets: []
prometheus_idle_after: 1800
prometheus_listen: 127.0.0.1:9090
