---
__home_server_packages: [nfs-utils]
