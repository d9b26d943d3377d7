---
# tests/packaging/ubuntu.yaml has the origin of each name.
__prometheus_packages: [prometheus]
