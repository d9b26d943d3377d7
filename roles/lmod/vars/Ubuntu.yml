---
# tests/packaging/ubuntu.yaml has the origin of each name.
__lmod_packages: [lmod]
