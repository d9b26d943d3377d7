---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__login_limits_packages: [systemd-pam]
