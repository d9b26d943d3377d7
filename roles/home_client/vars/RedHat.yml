---
__home_client_packages: [nfs-utils]
