---
__home_server_packages: [nfs-kernel-server]
