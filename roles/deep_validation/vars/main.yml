---
__deep_validation_files:
  - /etc/clustergen/deep-validation.json
  - /etc/systemd/system/clustergen-deep-validation.service
  - /etc/systemd/system/clustergen-deep-validation.timer
