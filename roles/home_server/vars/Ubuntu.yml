---
# tests/packaging/ubuntu.yaml has the origin of each name.
__home_server_packages: [nfs-kernel-server]
