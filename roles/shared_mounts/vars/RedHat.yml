---
__shared_mounts_packages: [nfs-utils]
