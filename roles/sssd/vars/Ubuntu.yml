---
# libldap-common has the ldap.conf that makes SSSD trust the system's authorities.
__sssd_packages: [sssd-ldap, sssd-tools, libnss-sss, libpam-sss, ca-certificates, libldap-common]
__sssd_uses_authselect: false
