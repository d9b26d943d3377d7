---
__lmod_packages: [lmod]
