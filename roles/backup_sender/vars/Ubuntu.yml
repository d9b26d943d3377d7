---
__backup_sender_packages: [age, openssh-client]
