---
argument_specs:
  main:
    short_description: Installs the NVIDIA driver, and keeps one that fits
    description: It refuses to install, reload or reboot while a job runs on the node. The control machine
      needs the Python package nvidia-ml-py.
    options:
      nvidia_driver_version:
        type: str
        description: A branch such as 550, or a whole version. If it is empty, a driver that is there
          stays, and a node with none gets the distribution's.
      nvidia_driver_modules:
        type: str
        choices: ['', open, proprietary]
        description: The kind of kernel modules to insist on.
      nvidia_driver_new_modules:
        type: str
        choices: [open, proprietary]
        description: The kind to install where there is no driver.
      nvidia_driver_cuda:
        type: str
        description: The version of a CUDA toolkit to add.
      nvidia_driver_fabric_manager:
        type: bool
        description: Add Fabric Manager, for a node with NVSwitch.
      nvidia_driver_first_branch:
        type: int
        description: Where no version is given, the first branch that can run the node's cards. 0 is any.
      nvidia_driver_last_branch:
        type: int
        description: Where no version is given, the last branch that can run them, as 580 for a V100. 0 is any.
      nvidia_driver_reboot:
        type: bool
        description: Reboot a node whose new driver does not load without.
