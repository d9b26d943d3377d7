---
__lmod_packages: [Lmod]
