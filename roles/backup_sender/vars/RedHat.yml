---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__backup_sender_packages: [age, openssh-clients]
