---
__sssd_packages: [sssd-ldap, sssd-tools, authselect]
__sssd_uses_authselect: true
