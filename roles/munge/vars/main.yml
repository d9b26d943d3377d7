---
__munge_files: [/etc/munge/munge.key]
