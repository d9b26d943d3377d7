---
__backup_copy_packages: [age, rsync, openssh-client]
