---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__podman_packages: [podman, crun]
