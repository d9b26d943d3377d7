---
# tests/packaging/ubuntu.yaml has the origin of each name.
__podman_packages: [podman, crun, uidmap, ca-certificates]
