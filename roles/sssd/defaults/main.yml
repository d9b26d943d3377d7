---
sssd_ca: ''
sssd_bind_dn: ''
sssd_directory_password: ''
sssd_schema: rfc2307
sssd_id_mapping: true
sssd_homes: /home
sssd_members_only: false
sssd_users: []
sssd_groups: []
sssd_admins: []
sssd_admin_groups: []
sssd_admin_only_hosts: []
