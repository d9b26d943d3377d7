---
# README.md describes these variables.
sssd_ca: ''
sssd_bind_dn: ''
sssd_directory_password: ''
sssd_schema: rfc2307
