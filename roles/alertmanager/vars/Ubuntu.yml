---
__alertmanager_packages: [prometheus-alertmanager]
