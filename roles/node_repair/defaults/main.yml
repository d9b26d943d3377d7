---
node_repair_policy: {}
