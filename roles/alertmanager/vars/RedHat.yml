---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__alertmanager_packages: [alertmanager]
