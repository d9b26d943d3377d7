---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__backup_copy_packages: [age, rsync]
