---
# Other builds have the plugin in their main package.
__auth_jwt_packages_by_build:
  distribution: [slurm-wlm-jwt-plugin]
  schedmd: []
