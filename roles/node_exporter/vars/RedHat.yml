---
__node_exporter_packages: [node-exporter]
