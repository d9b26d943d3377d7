---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__home_client_packages: [nfs-utils]
