---
__backup_copy_packages: [age, rsync]
