---
__podman_packages: [podman, crun]
