---
# tests/packaging/ubuntu.yaml has the origin of each name.
__apptainer_packages: [apptainer]
