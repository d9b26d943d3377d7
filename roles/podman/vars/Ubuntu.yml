---
__podman_packages: [podman, crun, uidmap, ca-certificates]
