---
# tests/packaging/ubuntu.yaml has the origin of each name.
__alertmanager_packages: [prometheus-alertmanager]
