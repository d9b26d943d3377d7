---
argument_specs:
  main:
    short_description: Installs Debian's NVIDIA driver on a node that has none
    options: {}
