---
# tests/packaging/ubuntu.yaml has the origin of each name.
__backup_copy_packages: [age, rsync, openssh-client]
