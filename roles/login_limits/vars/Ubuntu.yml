---
# tests/packaging/ubuntu.yaml has the origin of each name.
__login_limits_packages: [libpam-systemd]
