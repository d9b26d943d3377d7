---
# tests/packaging/ubuntu.yaml has the origin of each name.
__home_client_packages: [nfs-common]
