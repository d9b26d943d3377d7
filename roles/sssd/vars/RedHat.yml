---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__sssd_packages: [sssd-ldap, sssd-tools, authselect]
__sssd_uses_authselect: true
