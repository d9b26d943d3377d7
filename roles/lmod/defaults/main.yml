---
lmod_modules: {}
