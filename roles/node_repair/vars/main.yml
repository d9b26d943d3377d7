---
__node_repair_files:
  - /etc/clustergen/repair.json
  - /etc/systemd/system/clustergen-repair.service
  - /etc/systemd/system/clustergen-repair.timer
