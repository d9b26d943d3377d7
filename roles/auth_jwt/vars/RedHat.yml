---
__auth_jwt_packages_by_build:
  distribution: []
  schedmd: []
