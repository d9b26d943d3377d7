---
# tests/packaging/ubuntu.yaml has the origin of each name.
__shared_mounts_packages: [nfs-common]
