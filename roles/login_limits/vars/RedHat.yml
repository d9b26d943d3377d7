---
__login_limits_packages: [systemd-pam]
