---
__login_limits_packages: [libpam-systemd]
