---
__alertmanager_packages: [alertmanager]
