---
# tests/packaging/ubuntu.yaml has the origin of each name.
__backup_sender_packages: [age, openssh-client]
