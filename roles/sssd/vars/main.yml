---
__sssd_files:
  sssd.conf: /etc/sssd/conf.d/clustergen.conf
  access.conf: /etc/sssd/conf.d/clustergen-access.conf
  ca.pem: /etc/sssd/clustergen-ca.pem
__sssd_info: {admins: "{{ __clustergen_host.admins }}"}
# From 2.10, SSSD's unit adds g+r to its files at every start. Older versions refuse such files.
__sssd_group_reads: "{{ __sssd_version.stdout | default('0', true) is version('2.10', '>=') }}"
__sssd_is_stale: >-
  {{ __sssd_written is changed or __sssd_password is changed
  or 'sssd' not in __clustergen_host.receipts }}
