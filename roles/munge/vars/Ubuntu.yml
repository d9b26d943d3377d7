---
__munge_packages: [munge]
