---
# tests/packaging/ubuntu.yaml has the origin of each name.
__sssd_packages: [sssd-ldap, sssd-tools, libnss-sss, libpam-sss, ca-certificates]
__sssd_uses_authselect: false
