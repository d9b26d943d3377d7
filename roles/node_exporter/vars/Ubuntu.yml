---
# tests/packaging/ubuntu.yaml has the origin of each name.
__node_exporter_packages: [prometheus-node-exporter]
