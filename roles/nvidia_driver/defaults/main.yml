---
nvidia_driver_version: ''
nvidia_driver_modules: ''
nvidia_driver_new_modules: "{{ nvidia_driver_modules or 'proprietary' }}"
nvidia_driver_cuda: ''
nvidia_driver_fabric_manager: false
nvidia_driver_first_branch: 0
nvidia_driver_last_branch: 0
nvidia_driver_reboot: false

# `clustergen apply` sets these from its plan.
__nvidia_driver_may_install: true
__nvidia_driver_may_reboot: true
