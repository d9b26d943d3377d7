---
__prometheus_packages: [prometheus]
