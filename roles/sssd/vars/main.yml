---
__sssd_files: {sssd.conf: /etc/sssd/conf.d/clustergen.conf, ca.pem: /etc/sssd/clustergen-ca.pem}
__sssd_is_stale: >-
  {{ __sssd_written is changed or __sssd_password is changed
  or __clustergen_host.receipts.get('sssd') != __sssd_digest | default('') }}
