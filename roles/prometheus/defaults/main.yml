---
# README.md describes these variables.
prometheus_backups: {}
prometheus_alerting: false
prometheus_targets: []
prometheus_idle_after: 1800
