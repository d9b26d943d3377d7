---
__alertmanager_verifies: >-
  {{ (alertmanager_relay.get('verify_certificate', alertmanager_relay.port in [465, 587])
  or alertmanager_relay.get('ca_file') or alertmanager_relay.get('user')) is truthy }}
__alertmanager_posts_in_clear: >-
  {{ alertmanager_alert_webhook is match('http:')
  and alertmanager_alert_webhook | urlsplit('hostname') is not match('(localhost|127[.0-9]+|::1)$') }}
__alertmanager_mail:
  to: "{{ alertmanager_mail_to | join(', ') }}"
  from: "{{ alertmanager_relay.sender }}"
  smarthost: "{{ alertmanager_relay.relay }}:{{ alertmanager_relay.port }}"
  auth_username: "{{ alertmanager_relay.get('user') or '' }}"
  auth_password: "{{ '@mail_password@' if alertmanager_mail_password else '' }}"
  require_tls: "{{ alertmanager_relay.port != 465 and (__alertmanager_verifies or __alertmanager_offer.starttls) }}"
  tls_config:
    ca_file: "{{ alertmanager_relay.get('ca_file') or '' }}"
    insecure_skip_verify: "{{ not __alertmanager_verifies }}"
  send_resolved: true
__alertmanager_settings:
  route:
    receiver: admins
    group_by: [cluster, alertname]
    group_wait: 30s
    # An idle GPU is its user's matter, and wakes no admin.
    routes: [{match: {severity: info}, receiver: nobody}]
  receivers:
    - name: nobody
    - name: admins
      email_configs: "{{ [__alertmanager_mail] if alertmanager_mail_to else [] }}"
      webhook_configs: "{{ [{'url': '@alert_webhook@'}] if alertmanager_alert_webhook else [] }}"
__alertmanager_is_stale: >-
  {{ __alertmanager_unit is changed or __alertmanager_receivers is changed
  or 'alertmanager' not in __clustergen_host.receipts }}
