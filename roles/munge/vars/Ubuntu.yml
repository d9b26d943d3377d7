---
# tests/packaging/ubuntu.yaml has the origin of each name.
__munge_packages: [munge]
